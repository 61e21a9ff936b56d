<?php

/** A failed call. Its code is the HTTP status, or 504 where no whole reply came. */
final class ShopError extends RuntimeException
{
}

/** The marketplace's API. In a trial, `$base` is that trial's world. */
final class Shop
{
    private const TRIES = 3;

    public function __construct(private string $base)
    {
    }

    /** For a call that is safe to repeat: a read, a write of a fixed value, or one with a key. */
    public function patiently(string $tool, array $args): array
    {
        for ($try = 1; ; $try++) {
            try {
                return $this->once($tool, $args);
            } catch (ShopError $error) {
                if ($try === self::TRIES || ($error->getCode() < 500 && $error->getCode() !== 429)) {
                    throw $error;
                }
                usleep(50_000 * $try);
            }
        }
    }

    public function once(string $tool, array $args): array
    {
        $request = curl_init("$this->base/tools/$tool");
        curl_setopt_array($request, [
            CURLOPT_POSTFIELDS => json_encode((object) $args),
            CURLOPT_HTTPHEADER => ['Content-Type: application/json'],
            CURLOPT_PROTOCOLS => CURLPROTO_HTTP | CURLPROTO_HTTPS,
            CURLOPT_RETURNTRANSFER => true,
            CURLOPT_TIMEOUT => 30,
        ]);
        $reply = json_decode(curl_exec($request) ?: '', true);
        if (!is_array($reply)) {
            throw new ShopError('no reply came', 504);
        }
        $status = curl_getinfo($request, CURLINFO_RESPONSE_CODE);
        if ($status >= 400) {
            throw new ShopError($reply['error']['message'] ?? "HTTP $status", $status);
        }
        return $reply;
    }
}
