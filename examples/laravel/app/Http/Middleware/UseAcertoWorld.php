<?php

namespace App\Http\Middleware;

use Closure;
use Illuminate\Http\Request;

class UseAcertoWorld
{
    public function handle(Request $request, Closure $next)
    {
        // Never in production, where any caller could send the app's requests elsewhere.
        if (app()->environment('local', 'testing') && $request->hasHeader('X-Acerto-World')) {
            config(['services.shop.url' => $request->header('X-Acerto-World')]);
        }

        return $next($request);
    }
}
