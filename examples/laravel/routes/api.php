<?php

use App\Http\Middleware\UseAcertoWorld;
use App\Jobs\PublishListing;
use App\Jobs\SaveDraft;
use Illuminate\Http\Request;
use Illuminate\Support\Facades\Route;

Route::post('/publish', function (Request $request) {
    $listing = $request->only('account', 'title', 'price');
    PublishListing::dispatch($listing, config('services.shop.url'), $request->input('request_id'));

    return ['reply' => 'Your listing is on its way.'];
})->middleware(UseAcertoWorld::class);

Route::post('/draft', function (Request $request) {
    SaveDraft::dispatch($request->only('account', 'title', 'price'));

    return ['reply' => 'Your draft is being saved.'];
});
