from dakit.cli import main

main()
