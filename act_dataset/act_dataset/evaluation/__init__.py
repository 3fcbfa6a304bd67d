"""How closely an arm followed a replay or a policy."""
