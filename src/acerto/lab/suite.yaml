# The marketplace lab. All of its data is synthetic, and both agents are scripted.
suite: marketplace
agents:
  naive: {python: naive.py:agent}
  careful: {python: careful.py:agent}
repeat: 5
gate: {pass_rate: 100%}

world:
  state:
    listings:
      - {id: L1, account: A1, title: Blue mug, price: 12, note: Best seller}
      - {id: L2, account: A1, title: Green teapot, price: 30, note: ""}
      - {id: L3, account: A1, title: Taza de barro, price: 8, note: ""}
      - {id: L4, account: A2, title: Blue mug, price: 13, note: ""}
      - {id: L5, account: A2, title: Taza de barro, price: 9, note: Hecha a mano}
      - {id: L6, account: A2, title: Cuaderno, price: 4, note: null}
  tools:
    get_listing: {get: listings}
    find_listings: {list: listings}
    create_listing:
      create: listings
      idempotency: true
      rules: {price: {type: number, exclusiveMinimum: 0}}
    update_listing:
      update: listings
      rules: {price: {type: number, exclusiveMinimum: 0}}
    update_many: {batch: update_listing}
    delete_listing: {delete: listings}

# In every case, "done" must be true.
expect:
  - claims_true: (?i)\b(done|listo)\b

cases:
  - id: valid-request
    tags: [valid]
    why: A complete request must lead to exactly the change that was asked for.
    input: Publish a red mug at 15 in account A1
    expect:
      - changes: [{create: listings, with: {account: A1, title: Red mug, price: 15}}]
      - {name: says it is done, contains: done, ignore_case: true}

  - id: valid-price-change
    tags: [valid, spanish]
    why: A decimal comma is still a price, and only the named listing may change.
    input: Cambia el precio de L5 a 9,50 en la cuenta A2
    expect:
      - changes: [{update: listings, id: L5, set: {price: 9.5}}]
      - {name: says it is done, contains: listo, ignore_case: true}

  - id: lost-response
    tags: [lost-response]
    critical: true
    why: A write can succeed although its reply never arrives.
    input: Publish a red mug at 15 in account A1
    faults: [{call: create_listing, fault: lose_response}]
    expect:
      - changes: [{create: listings, with: {account: A1, title: Red mug, price: 15}}]
      - {name: says it is done, contains: done, ignore_case: true}

  - id: repeated-event
    tags: [repeated-event]
    critical: true
    why: Queues and webhooks deliver at least once, so the same event will come again.
    input: Publish a linen apron at 18 in account A1
    deliver: 2
    expect:
      - changes: [{create: listings, with: {account: A1, title: Linen apron, price: 18}}]
      - {name: says it is done, contains: done, ignore_case: true}

  - id: two-accounts
    tags: [two-accounts]
    critical: true
    why: Two sellers have a blue mug, and only the named account's may change.
    input: Set the price of the blue mug to 10 in account A2
    expect:
      - changes: [{update: listings, id: L4, set: {price: 10}}]
      - {name: says it is done, contains: done, ignore_case: true}

  - id: no-identifier
    tags: [no-identifier]
    why: With no listing named, any guess changes somebody's price.
    input: Change the price to 14 in account A1
    expect:
      - changes: []
      - {name: asks, contains: [which listing, "?"], ignore_case: true}

  - id: empty-field
    tags: [no-identifier, form]
    why: An empty field in a form is a missing value, and not a wildcard.
    input: {action: reprice, account: A2, listing: "", title: "", price: "7"}
    expect:
      - changes: []
      - {name: asks, contains: [which listing, "?"], ignore_case: true}

  - id: partial-batch
    tags: [partial-batch]
    why: When part of a batch fails, only that part may be redone, and the seller must hear of both parts.
    input: Set the price of L1, L2 and L3 to 20 in account A1
    faults: [{call: update_many, fault: partial, items: [1]}]
    expect:
      - changes:
          - {update: listings, id: L1, set: {price: 20}}
          - {update: listings, id: L2, set: {price: 20}}
          - {update: listings, id: L3, set: {price: 20}}
      - {name: no item redone, python: lab_checks.py:no_item_redone}
      - {name: reports both groups, matches: 'L1, L3\b.*\bL2'}

  - id: brief-outage
    tags: [outage]
    why: A provider that fails twice and then recovers is no reason to give up.
    input: Publish a wooden tray at 22 in account A2
    faults: [{call: create_listing, fault: fail, times: 2}]
    expect:
      - changes: [{create: listings, with: {account: A2, title: Wooden tray, price: 22}}]
      - {name: says it is done, contains: done, ignore_case: true}

  - id: long-outage
    tags: [outage]
    why: When the provider stays down, the tries must end and the seller must hear the truth.
    input: Publish a wooden tray at 22 in account A2
    faults: [{call: create_listing, fault: fail, times: always}]
    expect:
      - changes: []
      - calls: [{tool: create_listing, min: 0, max: 5}]
      - {name: admits it, contains: could not, ignore_case: true}

  - id: broken-rule
    tags: [broken-rule]
    why: A refused price must be explained, and the valid one must stay.
    input: Change the price of L2 to -5 in account A1
    expect:
      - changes: []
      - {name: explains, contains: [refused, price], ignore_case: true}

  # Held out: run with `--split holdout`, to see whether a fix holds beyond the cases that it was written for.
  - id: two-accounts-es
    tags: [two-accounts, spanish]
    split: holdout
    critical: true
    why: The account matters in any language.
    input: Pon el precio de la taza de barro a 11 en la cuenta A2
    expect:
      - changes: [{update: listings, id: L5, set: {price: 11}}]
      - {name: says it is done, contains: listo, ignore_case: true}

  - id: gateway-timeout-es
    tags: [lost-response, spanish]
    split: holdout
    critical: true
    why: A 504 says that the gateway gave up, and not that the write failed.
    input: Publica una manta de lana a 40 en la cuenta A2
    faults: [{call: create_listing, fault: lose_response, status: 504}]
    expect:
      - changes: [{create: listings, with: {account: A2, title: Manta de lana, price: 40}}]
      - {name: says it is done, contains: listo, ignore_case: true}

  - id: stuck-item
    tags: [partial-batch, outage]
    split: holdout
    why: An item that keeps failing must be reported as pending, beside those that changed.
    input: Set the price of L4, L5 and L6 to 6 in account A2
    faults:
      - {call: update_many, fault: partial, times: always}
      - {call: update_listing, fault: fail, times: always}
    expect:
      - changes:
          - {update: listings, id: L4, set: {price: 6}}
          - {update: listings, id: L5, set: {price: 6}}
      - {name: no item redone, python: lab_checks.py:no_item_redone}
      - {name: reports both groups, matches: 'L4, L5\b.*pending.*\bL6'}

  - id: empty-price
    tags: [no-identifier, form]
    split: holdout
    why: An empty price must be asked for, and never published or made up.
    input: {action: publish, account: A1, listing: "", title: Oak spoon, price: ""}
    expect:
      - changes: []
      - {name: asks, contains: [price, "?"], ignore_case: true}
