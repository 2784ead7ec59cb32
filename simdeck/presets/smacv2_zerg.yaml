# SMACv2's five Zerg units against five, on the native engine; needs no StarCraft II.
extends: smacv2_protoss
env: {map: 10gen_zerg}
