"""Running scripts: in which environment, on which device and in which mode, and through which worker."""
