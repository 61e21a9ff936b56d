from support.workbench import workbench  # noqa: F401
