/** These tables swing between empty and huge faster than statistics follow; a cached plan must suit both. */
export const INDEX_PLANS_ONLY = {
  plan_cache_mode: 'force_generic_plan',
  enable_seqscan: 'off',
  enable_bitmapscan: 'off',
  enable_hashjoin: 'off',
  enable_mergejoin: 'off',
  jit: 'off',
};

/**
 * A join that can only be a probe of `key`'s index. With a plain `=`, a plan made while the table was empty
 * walks the whole index for each statement, and stays cached as the table fills.
 */
export const probe = (key: string, ...values: string[]) => `${key} = any(array[${values.join(', ')}])`;
