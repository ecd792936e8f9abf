"""`python -m idas`."""

from idas.cli.main import main

raise SystemExit(main())
