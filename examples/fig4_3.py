"""Goldt (2018), Fig. 4.3: AdaTron's flow below, at and above its critical rate, and where it ends."""

import matplotlib.pyplot as plt
import numpy as np
import thermolearn as tl
import xarray as xr

STIFFNESS = 0.01
RATES = [2.0, 3.0, 4.0]


def adatron(**settings: object) -> xr.Dataset:
    chain = {"method": "reduced", "inputs": "gaussian", "size": 10000, "trajectories": 32}
    return tl.run("teacher-student", rule="adatron", stiffness=STIFFNESS, **chain, **settings)


def draw_flow(panel: plt.Axes, rate: float) -> None:
    """The equations of docs/teacher-student.md, for log10 Q and the cosine S."""
    decades, cosine = np.meshgrid(np.linspace(1, 6, 40), np.linspace(0, 0.999, 40))
    error, sine = np.arccos(cosine) / np.pi, np.sqrt(1 - cosine**2) / np.pi
    of_norm = 2 * (10**-decades - STIFFNESS) + (rate**2 - 2 * rate) * (error - cosine * sine)
    of_cosine = rate * (sine - cosine * error) - cosine * (STIFFNESS + of_norm / 2)
    panel.streamplot(
        decades, cosine, of_norm / np.log(10), of_cosine, color="0.8", density=0.7, linewidth=0.7
    )


def draw_cosine(panel: plt.Axes, ds: xr.Dataset, x: xr.DataArray, x_theory: xr.DataArray) -> None:
    angle = np.pi * ds.generalization_error
    error = np.pi * np.sin(angle) * ds.generalization_error_stderr
    panel.errorbar(x, np.cos(angle), error, fmt="o", markersize=3, label="simulation, N = 10000")
    panel.plot(x_theory, np.cos(np.pi * ds.generalization_error_theory), "k", linewidth=1, label="theory")


figure, panels = plt.subplots(1, 4, figsize=(12, 3.2), sharey=True, layout="constrained")
paths = adatron(times=[0, *np.geomspace(0.05, 300, 60)], sweep={"learning_rate": RATES})
for rate, panel in zip(RATES, panels, strict=False):
    path = paths.sel(learning_rate=rate)
    draw_flow(panel, rate)
    draw_cosine(panel, path, np.log10(path.Q), np.log10(path.Q_theory))
    panel.set(xlim=(1, 6), xlabel=r"$\log_{10} Q$", title=rf"$\nu$ = {rate:g}")
ends = adatron(duration=300, records=1, sweep={"learning_rate": "0.5:8:31"}).isel(time=-1)
draw_cosine(panels[3], ends, ends.learning_rate, ends.learning_rate)
panels[3].set(xlabel=r"$\nu$", title="at t = 300")
panels[3].legend(frameon=False)
panels[0].set(ylabel=r"$S = R/\sqrt{Q}$", ylim=(0, 1.02))
figure.savefig("fig4_3.png", dpi=110)
