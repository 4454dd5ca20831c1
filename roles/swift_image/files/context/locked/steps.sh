# shellcheck shell=bash
# Sourced after tools/steps.sh from revision 2 on. It is a folder of its own, since any change in tools/ would cost the
# images of revision 1 their cached layers.
LOCK=$RECORDS/lock.txt

install() {
    touch "$CONSTRAINTS"
    python /locked/install.py "$LOCK" "$INSTALLER" --constraint "$CONSTRAINTS" "$@"
}

# loosen NAME...: the requirement files of this source tree take any version of these.
loosen() {
    local IFS='|'
    find requirements -name '*.txt' -exec sed -i -E "s/^($*) *[<>=!~].*/\1/" {} +
}

fit_lock_to_base() { python /locked/fit_to_base.py "$LOCK" "$@"; }
prove() { python /locked/prove.py "$RECORDS/manifest.json" "$LOCK"; }
