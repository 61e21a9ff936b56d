debian php-cli php-curl php-sqlite3 php-laravel-framework php-guzzlehttp-guzzle
