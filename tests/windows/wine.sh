# Sourced by the Windows tests and benchmarks. `wine_start FOLDER` readies a private Wine there, and
# stops it when the script exits. It sets ucrt to the folder that holds Microsoft's ucrtbase.dll, or
# to nothing: UCRT_FOLDER if that is set, else conda-forge's copy if micromamba is here.
# shellcheck shell=sh

ucrt_find() {
    ucrt=${UCRT_FOLDER-$1/ucrt}
    if [ -z "${UCRT_FOLDER+set}" ] && [ ! -f "$ucrt/ucrtbase.dll" ] &&
        command -v micromamba >/dev/null; then
        micromamba create --yes --quiet --prefix "$ucrt" --platform win-64 \
            --override-channels --channel conda-forge ucrt vc14_runtime >&2 || true
    fi
    [ -f "$ucrt/ucrtbase.dll" ] || ucrt=
}

# Wine takes Microsoft's DLLs only from beside the program, which is in the folder $1.
ucrt_place() {
    for name in ucrtbase msvcp140 vcruntime140 vcruntime140_1; do
        rm -f "$1/$name.dll"
        if [ -f "$ucrt/$name.dll" ]; then cp "$ucrt/$name.dll" "$1"; fi
    done
}

wine_start() {
    ucrt_find "$1"
    export WINEPREFIX="$1/wine" WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe='
    unset DISPLAY WAYLAND_DISPLAY
    mkdir -p "$WINEPREFIX"
    trap 'wineserver -k || true' EXIT
    trap 'exit 130' INT TERM
    # Wine's services would hold open the output of whichever program started them.
    wineserver -p </dev/null >/dev/null 2>&1 || true
    if ! wineboot </dev/null >"$1/wineboot.log" 2>&1; then
        cat "$1/wineboot.log" >&2
        echo "Wine does not start." >&2
        exit 1
    fi
    WINEDLLOVERRIDES="$WINEDLLOVERRIDES;ucrtbase,msvcp140,vcruntime140,vcruntime140_1=n,b"
}
