"""Histograms of players or functions, compared and clustered by Wasserstein distance."""

from decisionstats.transport.binning import histograms
from decisionstats.transport.cluster_results import WassersteinClusters
from decisionstats.transport.clusters import wasserstein_clusters
from decisionstats.transport.distances import wasserstein_barycenter, wasserstein_distances
from decisionstats.transport.results import Barycenter, Histograms

__all__ = [
    "Barycenter",
    "Histograms",
    "WassersteinClusters",
    "histograms",
    "wasserstein_barycenter",
    "wasserstein_clusters",
    "wasserstein_distances",
]
