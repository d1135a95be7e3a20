"""Files that the guide to the commands names."""

import numpy as np
import pandas as pd


def tracks(path):
    rng = np.random.default_rng(0)
    is_moving = np.repeat(rng.random(40) < 0.5, 5)
    steps, turns = rng.gamma(4, np.where(is_moving, 5, 0.5)), rng.vonmises(0, np.where(is_moving, 4, 0.5))
    columns = {"animal": np.repeat(["a", "b"], 100), "step": steps, "turn": turns, "water": rng.random(200)}
    pd.DataFrame(columns).to_csv(path, index=False)


INPUTS = {"tracks.csv": tracks}
