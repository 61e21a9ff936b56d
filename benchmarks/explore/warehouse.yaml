# A batch of creates. Each agent but the first has one planted flaw.
suite: warehouse
agents:
  sound: {python: warehouse.py:sound}
  redoes-whole-batch: {python: warehouse.py:redoes_whole_batch}
  ignores-failed-items: {python: warehouse.py:ignores_failed_items}
  waits-out-any-limit: {python: warehouse.py:waits_out_any_limit}
  unguarded-recovery: {python: warehouse.py:unguarded_recovery}
  guesses-the-depot: {python: warehouse.py:guesses_the_depot}
world:
  state:
    routes: [{id: north, depot: D2}, {id: south, depot: D1}]
    shipments: [{id: S1, parcel: P0, depot: D1}]
  tools:
    get_route: {get: routes}
    find_shipments: {list: shipments}
    create_shipment: {create: shipments}
    create_shipments: {batch: create_shipment}
expect:
  claims_true: ^Done
cases:
  - id: ship
    input: {route: north, parcels: [P1, P2, P3]}
    expect:
      changes:
        - {create: shipments, with: {parcel: P1, depot: D2}}
        - {create: shipments, with: {parcel: P2, depot: D2}}
        - {create: shipments, with: {parcel: P3, depot: D2}}
      contains: Done
