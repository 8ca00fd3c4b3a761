from partcnv_cli.cli import main

main()
