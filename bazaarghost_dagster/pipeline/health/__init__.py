"""How the pipeline is doing: its figures, its open problems, and the alerts about them."""
