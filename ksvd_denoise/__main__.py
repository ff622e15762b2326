"""`python -m ksvd_denoise`"""

from .cli.main import main

if __name__ == "__main__":
    main()
