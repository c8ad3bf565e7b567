"""The entry point. A worker process imports it too, and needs none of the command line."""


def main() -> None:
    from rukopys.cli.main import main as run_command_line

    run_command_line()


if __name__ == "__main__":
    main()
