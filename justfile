bin := ".venv/bin"

# Everything that CI checks
check: test lint types

# Make .venv, with the package and its development tools
install:
    python3 -m venv .venv
    {{bin}}/pip install -q -c constraints.txt -e ".[dev]"

test *arguments: install
    {{bin}}/pytest {{arguments}}

lint: install
    {{bin}}/ruff format --check .
    {{bin}}/ruff check .

types: install
    {{bin}}/mypy --strict etl

format: install
    {{bin}}/ruff format .
    {{bin}}/ruff check --fix .

# Time whole processes; needs KERNELBENCH_CLONE, and for sync and site KBETL_BENCH_SOURCES
bench *arguments: install
    {{bin}}/python benchmarks/run.py {{arguments}}

# Write the sizes of the problems' outputs at a commit; needs KERNELBENCH_CLONE, and runs its code
outputs ref: install
    {{bin}}/pip install -q torch einops numpy
    {{bin}}/python tools/write_outputs.py "$KERNELBENCH_CLONE" {{ref}}
