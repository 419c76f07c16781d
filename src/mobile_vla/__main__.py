from mobile_vla.cli.app import main

main()
