"""Does a repeated marker's level, trend or variability predict an outcome? Programs use `longsurv.api`."""

__version__ = "0.3.0.dev0"
