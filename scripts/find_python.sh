#!/bin/sh
# Print a Python that Blender's module is built for, or say how to get one.

is_usable() {
    "$1" -c "import ensurepip, sys; sys.exit(not sys.version.startswith('$2.'))" >/dev/null 2>&1
}

for version in 3.11 3.13; do
    for python in python3 python "python$version" \
        "${PYENV_ROOT:-$HOME/.pyenv}"/versions/"$version".*/bin/python \
        "$(uv python find --no-project "$version" 2>/dev/null)"; do
        if is_usable "$python" "$version"; then
            echo "$python"
            exit 0
        fi
    done
done

cat >&2 <<'END'
Blender's module is built for Python 3.11 and 3.13 only, and neither was found with venv.
Install one, as with `uv python install 3.13` or `pyenv install 3.13`,
or name one: make PYTHON=/path/to/python
END
exit 1
