from .base import FittedModel as FittedModel
from .bayesian import bayes_glmer as bayes_glmer
from .c45_classifier import C45Classifier as C45Classifier
from .comparison import anova as anova
from .generalized import glm as glm
from .mixed import glmer as glmer
from .trees import tree as tree
from .validation import cross_validate as cross_validate
