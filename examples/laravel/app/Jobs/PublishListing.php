<?php

namespace App\Jobs;

use Illuminate\Bus\Queueable;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Foundation\Bus\Dispatchable;
use Illuminate\Support\Facades\Http;

class PublishListing implements ShouldQueue
{
    use Dispatchable, Queueable;

    public $tries = 3;

    // A worker never sees the request, so the job carries the address.
    public function __construct(public array $listing, public string $shop, public string $key)
    {
    }

    public function handle(): void
    {
        Http::baseUrl($this->shop)
            ->withHeaders(['Idempotency-Key' => $this->key])
            ->post('tools/create_listing', $this->listing)
            ->throw();
    }
}
