<?php
// Has PHPUnit and Pest write JUnit XML, by changing their arguments. It runs before every script, on any PHP from 7.
(static function () {
    $reports = getenv('FIXWRIGHT_REPORTS');
    $arguments = $_SERVER['argv'] ?? [];
    $isRunner = preg_match('/^((simple-)?phpunit[\d.-]*|pest|paratest)(\.phar)?$/', basename($arguments[0] ?? ''));
    if (!$reports || !$isRunner || preg_grep('/^(--(version|help|list-.*|migrate-.*|generate-.*|init)|-h|install)$/', $arguments)) {
        return;
    }
    // A runner that a test starts is left alone.
    putenv('FIXWRIGHT_REPORTS');
    unset($_ENV['FIXWRIGHT_REPORTS'], $_SERVER['FIXWRIGHT_REPORTS']);

    $report = sprintf('%s/%d-%d.phpunit', $reports, microtime(true) * 1000, getmypid());
    touch($report);
    $kept = [array_shift($arguments), '--log-junit', $report];
    $previous = '';
    foreach ($arguments as $argument) {
        if ($previous !== '--log-junit' && !preg_match('/^--(stop-on-|bail$|log-junit)/', $argument)) {
            $kept[] = $argument;
        }
        $previous = $argument;
    }
    $GLOBALS['argv'] = $_SERVER['argv'] = $kept;
    $GLOBALS['argc'] = $_SERVER['argc'] = count($kept);
})();
