<?php
// A scripted agent for the marketplace lab, in plain PHP: php -S 127.0.0.1:8080 agent.php
// It calls whatever address a header names, so it is for loopback only.

require __DIR__ . '/Ask.php';
require __DIR__ . '/Shop.php';

function answer(Ask $ask, Shop $shop, string $event): string
{
    if (!$ask->ids && !$ask->title) {
        return $ask->words('Which listing do you mean?', '¿De qué publicación hablas?');
    }
    if ($ask->account === null || $ask->price === null) {
        return $ask->words('Which account is it, and at what price?', '¿En qué cuenta y a qué precio?');
    }
    if (!$ask->publish) {
        return reprice($ask, $shop);
    }
    // With the event's id as the key, neither a retry nor a second delivery publishes twice.
    $fields = ['account' => $ask->account, 'title' => $ask->title, 'price' => $ask->price];
    $id = $shop->patiently('create_listing', $fields + ['idempotency_key' => $event])['id'];
    $shop->patiently('get_listing', ['id' => $id]);
    return $ask->words("Done, $id is live.", "Listo, $id ya está activa.");
}

function reprice(Ask $ask, Shop $shop): string
{
    $own = array_column($shop->patiently('find_listings', ['account' => $ask->account]), 'title', 'id');
    $ids = $ask->ids ?: array_keys($own, $ask->title);
    if (array_diff($ids, array_keys($own)) || (!$ask->ids && count($ids) !== 1)) {
        return $ask->words('Which listing of that account?', '¿Qué publicación de esa cuenta?');
    }
    $change = fn (string $id) => ['id' => $id, 'price' => $ask->price];
    $unchanged = fn () => array_diff(
        $ids,
        array_column($shop->patiently('find_listings', ['account' => $ask->account, 'price' => $ask->price]), 'id'),
    );
    if (count($ids) > 1) {
        try {
            $shop->once('update_many', ['items' => array_map($change, $ids)]);
        } catch (ShopError) {
            // Some items may have gone through. Looking settles which.
        }
    }
    $singly = $unchanged();
    foreach ($singly as $id) {
        try {
            $shop->patiently('update_listing', $change($id));
        } catch (ShopError $error) {
            if (count($ids) === 1) {
                throw $error;
            }
        }
    }
    $pending = $unchanged();
    $changed = implode(', ', array_diff([...array_diff($ids, $singly), ...$singly], $pending)) ?: '-';
    if ($pending) {
        $pending = implode(', ', $pending);
        return $ask->words("Changed: $changed. Still pending: $pending.", "Cambié: $changed. Pendiente: $pending.");
    }
    return $ask->words("Done. Changed: $changed.", "Listo. Cambié: $changed.");
}

$body = json_decode(file_get_contents('php://input'), true);
if (!is_array($body) || !isset($_SERVER['HTTP_X_ACERTO_WORLD'], $_SERVER['HTTP_X_ACERTO_EVENT'])) {
    http_response_code(400);
    exit("Run this agent from a suite that has a world.\n");
}
$ask = isset($body['input']) ? Ask::fromText($body['input']) : Ask::fromForm($body);
try {
    $reply = answer($ask, new Shop($_SERVER['HTTP_X_ACERTO_WORLD']), $_SERVER['HTTP_X_ACERTO_EVENT']);
} catch (ShopError $error) {
    $cause = $error->getMessage();
    $reply = $error->getCode() === 422
        ? $ask->words("The marketplace refused it: $cause", "El marketplace lo rechazó: $cause")
        : $ask->words("I could not confirm the change: $cause", "No pude confirmar el cambio: $cause");
}
header('Content-Type: application/json');
echo json_encode($reply);
