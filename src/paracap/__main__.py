from paracap.cli import main

main()
