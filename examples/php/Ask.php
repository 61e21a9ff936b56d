<?php

/** What a seller asks for. Patterns stand in for the model that would read it in a real agent. */
final class Ask
{
    public function __construct(
        public bool $publish,
        public ?string $account,
        public array $ids,
        public ?string $title,
        public ?float $price,
        public bool $spanish = false,
    ) {
    }

    public static function fromForm(array $form): self
    {
        return new self(
            ($form['action'] ?? '') === 'publish',
            ($form['account'] ?? '') ?: null,
            array_filter([$form['listing'] ?? '']),
            ($form['title'] ?? '') ?: null,
            is_numeric($form['price'] ?? '') ? (float) $form['price'] : null,
        );
    }

    public static function fromText(string $text): self
    {
        $find = fn (string $pattern) => preg_match("/$pattern/iu", $text, $found) ? $found[1] : null;
        $new = $find('\b(?:publish|publica) (?:an?|una?) (.+?) (?:at|a) -?\d');
        $title = $new ?? $find('\b(?:price of the|precio de la|precio del) (.+?) (?:to|a) -?\d');
        $price = $find('\b(?:at|to|a) (-?\d+(?:[.,]\d+)?)');
        preg_match_all('/\bL\d+\b/', $text, $ids);
        return new self(
            $new !== null,
            $find('\b(A\d+)\b'),
            $ids[0],
            $title === null ? null : ucfirst($title),
            $price === null ? null : (float) strtr($price, ',', '.'),
            $find('\b(cuenta|precio)\b') !== null,
        );
    }

    public function words(string $english, string $spanish): string
    {
        return $this->spanish ? $spanish : $english;
    }
}
