#!/bin/sh
set -eu
command -v gcc >/dev/null || exit 77
gcc -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls -fno-builtin -Wl,-z,lazy main.c -o program
printf '#!/bin/sh\nLD_BIND_NOT=1 exec ./program\n' > run
chmod +x run
