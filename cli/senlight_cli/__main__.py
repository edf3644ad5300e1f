"""For launchers that take a module: `accelerate launch -m senlight_cli train CONFIG`."""

from senlight_cli.main import main

if __name__ == "__main__":
    main()
