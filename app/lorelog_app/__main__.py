"""`python -m lorelog_app` is the same as `lorelog`."""

from lorelog_app.cli import main

if __name__ == "__main__":
    main()
