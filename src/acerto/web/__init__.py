"""The workbench: pages and a JSON API over the suites in a folder."""
