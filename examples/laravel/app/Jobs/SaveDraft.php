<?php

namespace App\Jobs;

use Illuminate\Bus\Queueable;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Foundation\Bus\Dispatchable;
use Illuminate\Support\Facades\DB;

class SaveDraft implements ShouldQueue
{
    use Dispatchable, Queueable;

    public function __construct(public array $listing)
    {
    }

    public function handle(): void
    {
        DB::table('listings')->insert($this->listing);
    }
}
