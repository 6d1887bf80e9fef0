"""A fitted channel: its figures, its predictions and its file."""

import math
import os
import warnings
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from netsim.calibration.estimation import estimate
from netsim.calibration.likelihood import Readings
from netsim.calibration.measurements import Measurements
from netsim.calibration.prediction import cross_validate, predict
from netsim.calibration.variogram import variogram
from netsim.channel.channel import as_points
from netsim.channel.fitted.file import FORMAT_VERSION, FittedChannel, check_radios_apart
from netsim.channel.fitted.kriging import places_of, surrounding
from netsim.core.arrays import Floats
from netsim.core.destination import replacing
from netsim.core.errors import InputError, ModelWarning, suggest
from netsim.core.tables.degrees import project
from netsim.phy.radio import RadioSettings

MAX_POINTS = 20_000_000
_POINTS_AT_ONCE = 20_000


class ChannelFit:
    """What `fit_channel` returns."""

    def __init__(
        self,
        measured: Measurements,
        reference_m: float,
        least_m: float,
        tx_power_dbm: float | None,
        threshold_dbm: float | None,
    ) -> None:
        self.measurements, self.reference_distance_m, self.tx_power_dbm = measured, reference_m, tx_power_dbm
        self.least_distance_m = least_m
        self.floor_dbm = float(measured.power_dbm[measured.censored][0]) if measured.censored.any() else None
        usual_dbm = RadioSettings().sensitivity_dbm if self.floor_dbm is None else self.floor_dbm
        self.threshold_dbm = usual_dbm if threshold_dbm is None else threshold_dbm
        self.is_spatial = measured.positions_m is not None
        positions_m = (
            np.zeros((len(measured.radio), 3)) if measured.positions_m is None else measured.positions_m
        )
        self.height_m = float(np.median(positions_m[:, 2]))
        columns = np.column_stack([self._design(measured.distance_m), measured.power_dbm])
        readings = Readings(places_of(positions_m, measured.radio), columns, measured.censored)
        self._estimate = estimate(readings, self.is_spatial)
        self._fades = self._estimate.fades
        self.losses_are_weak_signals = self._estimate.losses_are_weak_signals

    def __repr__(self) -> str:
        return f"ChannelFit({', '.join(f'{key}={row[0]:.4g}' for key, row in self._intervals.items())})"

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The parameters, their 95% intervals, the cross-validated error, and what became of the rows."""
        summary: dict[str, Any] = {}
        for key in (
            "reference_power_dbm",
            "exponent",
            "shadowing_sigma_db",
            "decorrelation_m",
            "fading_sigma_db",
        ):
            names = key, f"{key}_low", f"{key}_high"
            summary |= zip(names, self._intervals.get(key, (None,) * 3), strict=True)
        law = self._fades.law
        summary |= {f"fading_{key}": getattr(law, key, None) for key in ("model", "k_db", "m")}
        summary |= {"fading_mean_db": self._fades.mean_db, "reference_distance_m": self.reference_distance_m}
        summary |= {"least_distance_m": self.least_distance_m}
        summary |= {"floor_dbm": self.floor_dbm, "threshold_dbm": self.threshold_dbm}
        return summary | cross_validate(self._estimate) | self.measurements.counts

    @property
    def parameters(self) -> pd.DataFrame:
        """A row for each parameter: its estimate, and the low and high ends of its 95% interval."""
        return pd.DataFrame.from_dict(self._intervals, orient="index", columns=["estimate", "low", "high"])

    @cached_property
    def _intervals(self) -> dict[str, tuple[float, ...]]:
        fitted = self._estimate
        scatter, line = fitted.best.scatter, fitted.best.line
        quantile = special.stdtrit(len(fitted.likelihood.counts) - 2, 0.975) * np.array([0, -1, 1])
        variances = np.mean(
            [
                other.covariance.diagonal() + (other.coefficients - line.coefficients) ** 2
                for _, other in fitted.alternatives
            ],
            axis=0,
        )
        spread_variance = fitted.log_variances[-1]
        # The mean fade in dB goes about as the square of the spread.
        variances[0] += 4 * self._fades.mean_db**2 * min(spread_variance, 1)
        power_dbm = line.coefficients[0] - self._fades.mean_db
        rows = {
            "reference_power_dbm": power_dbm + quantile * math.sqrt(variances[0]),
            "exponent": line.coefficients[1] + quantile * math.sqrt(variances[1]),
        }
        spread_db = scatter.fading_db * np.exp(quantile * math.sqrt(spread_variance))
        if self.is_spatial:
            errors = np.sqrt(fitted.log_variances)
            rows["shadowing_sigma_db"] = scatter.shadowing_db * np.exp(quantile * errors[0])
            rows["decorrelation_m"] = scatter.decorrelation_m * np.exp(quantile * errors[1])
        # Without positions nothing tells shadowing from fading, and by custom all of it is called shadowing.
        rows["fading_sigma_db" if self.is_spatial else "shadowing_sigma_db"] = spread_db
        return {key: tuple(row.tolist()) for key, row in rows.items()}

    def line_dbm(self, distance_m: Floats) -> Floats:
        """The mean reading at each distance, wherever it is taken."""
        return self._design(distance_m) @ self._estimate.best.line.coefficients

    def predict(
        self, points_m: ArrayLike, *, radio: str | None = None, threshold_dbm: float | None = None
    ) -> pd.DataFrame:
        """A new reading at each point: mean_dbm, std_db (fading included) and link_probability.

        Points are (..., 2 or 3) meters, by default at the readings' median height; for a fit to distances
        alone they are distances. The probability is that of reaching `threshold_dbm`.
        """
        if np.asarray(points_m, object if isinstance(points_m, list) else None).size > 3 * MAX_POINTS:
            raise InputError(f"points_m: more than the limit of {MAX_POINTS:,} points; predict in parts")
        threshold_dbm = self.threshold_dbm if threshold_dbm is None else threshold_dbm
        if not math.isfinite(threshold_dbm):
            raise InputError(f"threshold_dbm: must be a finite number, not {threshold_dbm}")
        places, distance_m = self._locate(points_m, radio)
        design, table = self._design(distance_m), np.empty((len(places), 3))
        sites_m = self._estimate.best.sites.places if self.is_spatial else places[:0]
        for start in range(0, len(places), _POINTS_AT_ONCE):
            part = slice(start, start + _POINTS_AT_ONCE)
            neighbors = surrounding(sites_m, places[part])
            mean_dbm, variance = predict(self._estimate, places[part], design[part], neighbors)
            outage = self._fades.chance_below(threshold_dbm - mean_dbm, variance)
            table[part] = np.column_stack([mean_dbm, np.sqrt(variance), (1 - outage).clip(0, 1)])
        return pd.DataFrame(table, columns=["mean_dbm", "std_db", "link_probability"])

    def to_meters(self, latitude: ArrayLike, longitude: ArrayLike) -> Floats:
        """(..., 2) positions in the frame of a fit to latitudes and longitudes."""
        if self.measurements.origin_deg is None:
            raise InputError("this fit was not made from latitudes and longitudes")
        return project(self.measurements.origin_deg, latitude, longitude)

    def variogram(self) -> pd.DataFrame:
        """distance_m, semivariance_db2 (half the mean squared difference of residuals), pairs, model_db2."""
        if not self.is_spatial:
            raise InputError("a fit to distances alone has no variogram")
        return variogram(self._estimate)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the file that a scenario names as `channel.fitted`."""
        summary, best = self.summary, self._estimate.best
        loss_db = (self.tx_power_dbm or 0.0) - summary["reference_power_dbm"]
        # In a run, distances below the reference count as it.
        loss_db += 10 * summary["exponent"] * math.log10(self.least_distance_m / self.reference_distance_m)
        if not (0 <= summary["exponent"] <= 100 and abs(loss_db) <= 1000):
            raise InputError(
                f"an exponent of {summary['exponent']:.3g} cannot be simulated; check the transmitter's "
                "position and the sign of the power, or measure over a wider range of distances"
            )
        check_radios_apart([at_m.tolist() for at_m in self.measurements.radios_m.values()])
        sites = dict(zip(("x_m", "y_m", "layer", "radius_m"), best.sites.places.T, strict=True))
        sites |= {"gap_m": best.sites.gap_m, "residual_db": best.means @ best.line.to_residual}
        radio = np.unique(sites.pop("layer"), return_inverse=True)[1]
        sites = {key: column.round(6) for key, column in sites.items()} | {"readings": best.sites.readings}
        shadowing = {"sigma_db": summary["shadowing_sigma_db"], "decorrelation_m": summary["decorrelation_m"]}
        places_m = self.measurements.positions_m
        contents = {
            "format_version": FORMAT_VERSION,
            "result": "fitted channel",
            "path_loss": {"model": "log_distance", "reference_loss_db": loss_db}
            | {"exponent": summary["exponent"], "reference_distance_m": self.least_distance_m},
            "shadowing": shadowing if self.is_spatial else None,
            "fading": self._fades.law,
            "knows_tx_power": self.tx_power_dbm is not None,
            "has_heights": self.measurements.has_heights,
            "height_m": 0.0 if places_m is None else float(np.median(places_m[:, 2])),
            "scatter_db": best.scatter.fading_db,
            "summary": summary
            | {"tx_power_dbm": self.tx_power_dbm, "origin_deg": self.measurements.origin_deg},
            "radios": [
                {"name": name, "position_m": at_m.tolist()}
                | {key: column[radio == index].tolist() for key, column in sites.items()}
                for index, (name, at_m) in enumerate(self.measurements.radios_m.items())
            ],
        }
        text = FittedChannel.model_validate(contents).model_dump_json()
        with replacing(path, overwrite) as draft:
            draft.write_text(text + "\n", encoding="utf-8")
        if self.tx_power_dbm is None:
            warnings.warn(
                "without --tx-power-dbm (tx_power_dbm= in Python), the saved channel gives only the "
                "power that was measured: a scenario cannot set another radio.tx_power_dbm",
                ModelWarning,
                stacklevel=2,
            )

    def _design(self, distance_m: Floats) -> Floats:
        """What multiplies the power at the reference distance, and the exponent."""
        ratio = np.maximum(distance_m, self.least_distance_m) / self.reference_distance_m
        return np.column_stack([np.ones(len(ratio)), -10 * np.log10(ratio)])

    def _locate(self, points_m: ArrayLike, radio: str | None) -> tuple[Floats, Floats]:
        """Each point's place, and its distance from the radio."""
        if not self.is_spatial:
            distance_m = np.ravel(points_m)
            is_list = np.ndim(points_m) <= 1 and distance_m.dtype.kind in "iuf"
            if not (is_list and (np.isfinite(distance_m) & (distance_m >= 0)).all()):
                raise InputError("points_m: a fit to distances alone predicts at a list of distances")
            return np.zeros((len(distance_m), 4)), distance_m
        names = list(self.measurements.radios_m)
        name = names[0] if radio is None and len(names) == 1 else str(radio)
        if name not in names:
            raise InputError(f"radio: say which one to predict for; {suggest(name, names)}")
        points = as_points(points_m, "points_m", self.height_m).reshape(-1, 3)
        distance_m = np.linalg.norm(points - self.measurements.radios_m[name], axis=1)
        return places_of(points, names.index(name)), distance_m
