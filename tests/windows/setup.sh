# Shared by tests/wine-check and tests/dxc-check, which source it in the repository's root.
# It installs Wine and MinGW, and creates a Wine prefix in $windows_directory.

tests/install-packages wine wine64 gcc-mingw-w64-x86-64-win32 python3-pip unzip

windows_directory=$PWD/target/windows
mkdir -p "$windows_directory"
# Wine converts file names with the locale's encoding. The overrides disable its prompts to install Mono and Gecko.
export LC_ALL=C.UTF-8 WINEPREFIX="$windows_directory/prefix" WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml='
[ -d "$WINEPREFIX" ] || { wine wineboot --init && wineserver --wait; }

compile_c() {
    x86_64-w64-mingw32-gcc -O1 -Wall -Wextra -Werror "$@"
}

# extract_from_wheel PACKAGE VERSION SHA256 PATTERN... extracts files of a win_amd64 wheel into $windows_directory.
extract_from_wheel() {
    requirements_file=$windows_directory/requirements.txt
    wheel_directory=$windows_directory/$1-$2
    echo "$1==$2 --hash=sha256:$3" >"$requirements_file"
    shift 3
    python3 -m pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: --platform win_amd64 \
        --python-version 3.13 --dest "$wheel_directory" --requirement "$requirements_file"
    unzip -q -o -j "$wheel_directory"/*.whl "$@" -d "$windows_directory"
}
