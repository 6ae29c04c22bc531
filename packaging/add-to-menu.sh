#!/bin/sh
# Lists the AudioSearch beside this script in the user's application menu. Run it again after a move.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
icons=$data/icons/hicolor/512x512/apps
mkdir -p "$data/applications" "$icons"
cp -f "$here/audiosearch.png" "$icons/"
# A desktop entry unescapes its command twice, and gives % a meaning.
program=$(printf %s "$here/audiosearch" | sed -e 's/["`$\\]/\\&/g' -e 's/\\/\\\\/g' -e 's/%/%%/g')
{
    grep -v '^Exec=' "$here/audiosearch.desktop"
    printf 'Exec="%s" %%f\n' "$program"
} >"$data/applications/audiosearch.desktop"
echo "AudioSearch is now in the application menu."
