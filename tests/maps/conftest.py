import pandas as pd
import pytest

import decisionstats as dst


@pytest.fixture(scope="session")
def ratios():
    return dst.split_ratios(dst.load_dataset("guessing_simulated"), low=1, high=1000)


@pytest.fixture(scope="session")
def crowd(ratios):
    return dst.decision_map(ratios)


@pytest.fixture(scope="session")
def public_goods(real_data):
    rows = pd.read_csv(real_data / "public_goods" / "DiffTreatments.csv")
    person = rows["Country"] + " " + rows["Treatment"] + " " + rows["Session/Player"]
    return rows.assign(user=person, share=rows["Contribution"] / 20)
