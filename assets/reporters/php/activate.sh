# PHP loads the reporter before every script, however it is started. The empty entry keeps PHP's own settings.
printf 'auto_prepend_file="%s"\n' "$FIXWRIGHT_REPORTERS/php/report.php" >"$FIXWRIGHT_REPORTERS/php/report.ini"
export PHP_INI_SCAN_DIR=${PHP_INI_SCAN_DIR-}:$FIXWRIGHT_REPORTERS/php
