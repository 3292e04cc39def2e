from glmselect.cli import main

raise SystemExit(main())
