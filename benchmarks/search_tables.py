"""The real tables that `AutoTune` was designed on. Running this file does nothing.

It is reported on others, `forest_tables.TABLES`. Those of `HELD_OUT` are mostly noisy, which
favours small models, so tables with more to learn are added.
"""

from forest_tables import HELD_OUT, Table

LEARNT_FROM = [
    *HELD_OUT,
    Table("DAAG/spam7", "yesno", "classes"),
    Table("openintro/email", "spam", "classes", ("time",)),
    Table("modeldata/attrition", "Attrition", "classes"),
    Table("modeldata/check_times", "check_time", "float", ("package",)),
    Table("ggplot2/txhousing", "median", "float", ("volume",)),
    Table("nycflights13/weather", "temp", "float", ("time_hour", "dewp")),
    Table("dplyr/storms", "pressure", "float", ("name",)),
    Table("ISLR/College", "Outstate", "float"),
]
