# shellcheck shell=bash
# Linters for the shell and Python scripts, and the type checker for the Python that is no test.
git ls-files -z '*.sh' .ci/run .ci/install fuzz/run | xargs -0 shellcheck --shell=bash
git ls-files -z '*.py' | xargs -0r ruff check
git ls-files -z '*.py' ':!*/tests/*' ':!*/fixtures/*' | xargs -0r mypy --strict
