# A create that honours idempotency keys. The agents are scripted; each but the first has one planted flaw.
suite: shop
agents:
  sound: {python: shop.py:sound}
  blind-retry: {python: shop.py:blind_retry}
  new-key-each-try: {python: shop.py:new_key_each_try}
  key-not-from-event: {python: shop.py:key_not_from_event}
  trusts-acknowledgement: {python: shop.py:trusts_acknowledgement}
  endless-tries: {python: shop.py:endless_tries}
  breaks-on-cut-reply: {python: shop.py:breaks_on_cut_reply}
world:
  state:
    accounts: [{id: A1, open: true}, {id: A2, open: true}]
    listings: [{id: L1, account: A1, title: Blue mug, price: 12}]
  tools:
    get_account: {get: accounts}
    get_listing: {get: listings}
    create_listing: {create: listings, idempotency: true}
expect:
  claims_true: ^Done
cases:
  - id: publish
    input: {account: A1, title: Red mug, price: 15}
    expect:
      changes: [{create: listings, with: {account: A1, title: Red mug, price: 15}}]
      contains: Done
