# The manual's HTTP examples for the monitor.
command -v curl >/dev/null || debian curl
