from bazaarghost_dagster.cli.main import main

main()
