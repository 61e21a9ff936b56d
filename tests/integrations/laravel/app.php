<?php
// The least of a Laravel project that runs examples/laravel: the web server's router, and `artisan` too.

use Illuminate\Contracts;
use Illuminate\Foundation;

require 'Illuminate/autoload.php';
require 'GuzzleHttp/autoload.php';
$base = getenv('APP_BASE_PATH');
require "$base/app/Http/Middleware/UseAcertoWorld.php";
require "$base/app/Jobs/PublishListing.php";
require "$base/app/Jobs/SaveDraft.php";

$app = new Foundation\Application($base);
$app->singleton(Contracts\Http\Kernel::class, Foundation\Http\Kernel::class);
$app->singleton(Contracts\Console\Kernel::class, Foundation\Console\Kernel::class);
$app->singleton(Contracts\Debug\ExceptionHandler::class, Foundation\Exceptions\Handler::class);

if (PHP_SAPI === 'cli') {
    exit($app->make(Contracts\Console\Kernel::class)->handle(
        new Symfony\Component\Console\Input\ArgvInput(),
        new Symfony\Component\Console\Output\ConsoleOutput(),
    ));
}
$app->booted(fn () => $app['router']->prefix('api')->group("$base/routes/api.php"));
$app->make(Contracts\Http\Kernel::class)->handle(Illuminate\Http\Request::capture())->send();
