export async function reply(text) {
  const url = `https://api.shop.test/orders/${text.split(" ").at(-1)}`;
  const order = await (await fetch(url)).json();
  await fetch(`${url}/refund`, { method: "POST", body: new URLSearchParams({ amount: order.total }) });
  return "It is refunded.";
}
