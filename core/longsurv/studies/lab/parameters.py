"""The parameters of the two papers' data generators. The defaults are the papers' own."""

from typing import Annotated

from pydantic import Field

from longsurv.support.options import NotNegative, Options, Positive, option

Share = Annotated[float, Field(gt=0, lt=1)]
Correlation = Annotated[float, Field(gt=-1, lt=1)]
People = Annotated[int, Field(ge=10, le=1_000_000)]


class _Attendance(Options):
    jitter: NotNegative = option(0.0, "Jitter", "The SD of a visit's time about its schedule, in years.")
    missed: Annotated[float, Field(ge=0, lt=1)] = option(0.0, "Missed visits", "The chance of missing a later visit.")


class GaoScenario(_Attendance):
    subjects: People = option(500, "People", "The size of the cohort.")
    lead_in: NotNegative = option(1.0, "Lead-in", "Years of visits before time 0.")
    spacing: Annotated[float, Field(ge=0.01)] = option(0.5, "Spacing", "Years between visits.")
    last_visit: NotNegative = option(5.0, "Last visit", "The year of the last scheduled visit.")
    intercept: float = option(25.0, "Intercept", "The marker's mean at time 0.")
    trend: float = option(0.0, "Trend", "The marker's mean change per year.")
    marker_effect: float = option(1.0, "Effect of x on the marker", "x is standard normal.")
    log_variance: float = option(1.5, "Mean log variance", "Of the marker about a person's line.")
    sd_level: NotNegative = option(2.5, "SD of level", "Between people.")
    sd_slope: NotNegative = option(0.4, "SD of slope", "Between people.")
    sd_variability: NotNegative = option(0.7, "SD of log variance", "Between people.")
    level_slope: Correlation = option(0.1, "Correlation: level, slope", "Between people.")
    level_variability: Correlation = option(0.2, "Correlation: level, variability", "Between people.")
    slope_variability: Correlation = option(0.2, "Correlation: slope, variability", "Between people.")
    hazard_effect: float = option(0.5, "Effect of x on the hazard", "A log hazard ratio.")
    level: float = option(0.2, "Effect of level", "A log hazard ratio.")
    slope: float = option(1.0, "Effect of slope", "A log hazard ratio.")
    variability: float = option(0.5, "Effect of variability", "A log hazard ratio per unit of log variance.")
    censoring_from: Positive = option(1.0, "Censoring from", "Censoring is uniform from this year.")
    censoring_to: Positive = option(8.0, "Censoring to", "Censoring is uniform up to this year.")
    event_rate: Share = option(0.2, "Event rate", "The share with the event; the baseline hazard is set to give it.")


class NgwaScenario(_Attendance):
    subjects: People = option(1000, "People", "The size of the cohort.")
    exams: Annotated[int, Field(ge=2, le=200)] = option(6, "Exams", "The number of exams.")
    spacing: Positive = option(5.0, "Spacing", "Years between exams.")
    intercept: float = option(4.25, "Intercept", "The marker's mean at time 0.")
    trend: float = option(0.025, "Trend", "The marker's mean change per year.")
    marker_effect: float = option(0.0, "Effect of age on the marker", "Per year of age at baseline.")
    level_variance: NotNegative = option(0.29, "Variance of level", "Between people.")
    slope_variance: NotNegative = option(0.00032, "Variance of slope", "Between people.")
    covariance: float = option(-0.00465, "Covariance of level and slope", "Between people.")
    error_variance: NotNegative = option(0.116, "Residual variance", "Of the marker about a person's line.")
    age_mean: float = option(35.0, "Mean age", "At baseline.")
    age_sd: NotNegative = option(5.0, "SD of age", "At baseline.")
    female: Share = option(0.54, "Share of women", "The mean of sex.")
    age_effect: float = option(0.05, "Effect of age on the hazard", "A log hazard ratio per year.")
    sex_effect: float = option(-0.5, "Effect of sex on the hazard", "A log hazard ratio.")
    current: float = option(0.5, "Effect of the marker", "A log hazard ratio for its latest measured value.")
    shape: Positive = option(1.0, "Weibull shape", "Within each interval; 1 is exponential.")
    event_rate: Share = option(0.5, "Event rate", "The share with the event; the baseline hazard is set to give it.")
