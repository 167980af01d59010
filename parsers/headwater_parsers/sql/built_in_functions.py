"""The built-in functions that sqlglot does not know, on the platforms where a user's function needs no schema.

Any other function may read tables, so a call of it is a gap until its definition arrives. One list serves all these
platforms, because people seldom give their own function the name of another platform's.
"""

import re
from functools import lru_cache

from headwater_parsers.sql.dialects import word_set

# Whole families, including those of common extensions such as PostGIS and pgcrypto.
_FAMILY = re.compile(
    r"""_?(?:ai|approx|approximate|array|arrays|as|avro|base64|bit|bitmap|bool|brin|ceil|current|dblink|gen|geo
        |h3|hex|hll|inet6?|kll|lo|map|mbr|minhash|nls|object|percentile|pg|pgp|pgr|ps|regexp|regr|rtrimmed|sdo|st
        |stats|stddev|strtok|sys|theta|time|timestamp|try|ts|txid|utc|uuid|var|variant|vector|xpath)_
    |is_(?:\w*role\w*|\w*member|array|binary|boolean|char|date\w*|decimal|double|\w+_lock|integer|ipv[46]\w*|normalized
        |null_value|object|real|time\w*|uuid|valid_utf8|var\w+)$|make_(?:date|\w*interval|ref|set|time\w*|valid_utf8)$
    |date(?:add|diff|_(?:add|bin|cmp|diff|format|from|part|sub|trunc))|has_\w+_privilege|jsonb?(?:_|$)|postgis_|system\$|xml
    |(?:from|to)_(?:array|ascii|avro|base64|bin\w*|blob|boolean|char|clob|csv|date|days|decimal|double|dsinterval|file
        |geo\w+|hex|jsonb?|lob|multi_byte|n(?:char|clob|umber|umeric)|object|oct|protobuf|query|reg\w+|seconds
        |single_byte|time\w*|ts\w+|tz|unix\w+|utc\w+|var\w+|xml|yminterval)$
    |(?:int[248]?|num|ts|tstz|date)(?:multi)?range$|(?:float|int|uint)\d+$|(?:a?(?:sin|cos|tan)|cot|atan2)[dh]?$
    |(?:instr|length|substr)[bc24]$|seq[1248]$|sha\d*(?:_hex|_binary)?$|md5|\w+_agg$|\w+_to_(?:array|json|table|xml|ts\w+)$""",
    re.VERBOSE,
)
_COMMON = """
    abs add_months age all and any any_value array ascii avg bin bitand bitcount bitnot bitor bitshiftleft
    bitshiftright bitxor btrim cardinality case cast cbrt ceil ceiling char char_length charindex chr clock_timestamp
    coalesce compress concat concat_ws contains conv convert convert_timezone convert_tz corr count count_if covar_pop
    covar_samp crc32 cube cume_dist cursor database date datetime day dayname dayofmonth dayofweek dayofyear decode
    decrypt default degrees dense_rank descriptor div e element_at elt encode encrypt endswith every exists exp
    factorial field find_in_set first first_value floor format format_number format_string getdate greatest
    group_concat grouping grouping_id hash hex hour identifier ifnull initcap insert instr interval isnull lag last
    last_day last_value lcase lead least left len length levenshtein listagg ln localtime localtimestamp locate log
    log10 log2 lower lpad ltrim max max_by median microsecond mid min min_by minute mod mode month monthname
    months_between multiset next_day now nth_value ntile nullif nullifzero nvl nvl2 octet_length or overlay
    percent_rank pi position pow power quarter radians rand random rank repeat replace reverse right rollup round row
    row_number rpad rtrim second session_user sign some soundex space split split_part sqrt starts_with startswith std
    stddev substr substring sum sysdate system_user table time timestamp translate trim trunc truncate typeof ucase
    unhex unicode unnest upper user uuid values variance version week weekday weekofyear width_bucket year zeroifnull
"""
_POSTGRES = """
    abbrev acldefault aclexplode addgeometrycolumn addrasterconstraints akeys area armor avals binary_quantize bit
    bool bound_box box box2d box3d bpchar broadcast casefold cash_words center cidr circle citext cluster_id
    col_description convert_from convert_to cosine_distance create_hypertable crosstab crypt cube_contained
    cube_contains cube_dim cube_distance cube_enlarge cube_inter cube_is_point cube_ll_coord cube_size cube_subset
    cube_union cube_ur_coord currval daitch_mokotoff dearmor decrypt_iv defined delete diagonal diameter difference
    digest dmetaphone dmetaphone_alt drop_chunks dropgeometrycolumn dropgeometrytable droprasterconstraints each earth
    earth_box earth_distance encrypt_iv enum_first enum_last enum_range erf erfc exist exists_all exists_any family
    fetchval find_srid format_type gamma gc_to_sec gcd generate_series generate_subscripts geography geometry
    geometry_eq geometrytype get_bit get_byte get_current_ts_config getdatabaseencoding getpgusername
    gin_clean_pending_list hashtext hashtextextended height hmac host hostmask hstore hstore_to_json_loose
    hstore_to_jsonb hstore_to_jsonb_loose hstore_to_matrix icount idx index inet inner_product interpolate intset
    isclosed isdefined isempty isexists isfinite ishorizontal isopen isparallel isperp isvertical justify_days
    justify_hours justify_interval l1_distance l2_distance l2_normalize lastval latitude lca lcm
    levenshtein_less_equal lgamma like_escape line ll_to_earth locf longitude loread lower_inc lower_inf lowrite lseg
    ltree2text macaddr macaddr8 macaddr8_set7bit makeaclitem masklen merge_action metaphone min_scale money multirange
    mxid_age name netmask network nextval nlevel normal_rand normalize npoints num_nonnulls num_nulls numeric numnode
    obj_description oid oidvectortypes overlaps parse_ident path pclose phraseto_tsquery plainto_tsquery point polygon
    popen populate_geometry_columns populate_record querytree quote_ident quote_literal quote_nullable radius
    random_normal range_merge regclass row_security_active satisfies_hash_partition scale sec_to_gc set_bit set_byte
    set_config set_limit set_masklen setseed setval setweight shobj_description show_chunks show_limit show_trgm
    similar_to_escape similarity similarity_dist skeys slice slice_array slope sort sort_asc sort_desc
    statement_timestamp strict_word_similarity strip strpos subarray subltree subpath subvector svals text text2ltree
    text_soundex textlen timeofday timestamptz timetz timezone transaction_timestamp trim_array trim_scale
    tsquery_phrase unaccent uniq unistr updategeometrysrid updaterastersrid upper_inc upper_inf uuidv4 uuidv7 varbit
    varchar vector_dims websearch_to_tsquery width word_similarity xid xpath
"""
_SNOWFLAKE = """
    all_user_names arrayagg booland boolnot boolor boolxor build_scoped_file_url build_stage_file_url check_json
    check_xml classifier collate collation conditional_change_event conditional_true_event datefromparts dayofweekiso
    decompress_binary decompress_string decrypt_raw div0 div0null editdistance encrypt_raw equal_null filter
    generate_column_description get get_absolute_path get_ddl get_ignore_case get_path get_presigned_url
    get_relative_path get_stage_location getbit getvariable haversine hll iff ilike invoker_role invoker_share
    jarowinkler_similarity kurtosis last_query_id last_transaction like match_number match_sequence_number normal
    objectagg parse_ip parse_json parse_url parse_xml previous_day randstr ratio_to_report reduce rlike search skew
    soundex_p123 square strip_null_value strtok systimestamp timeadd timediff timefromparts timestampdiff
    timestampfromparts transform uniform weekiso yearofweek yearofweekiso zipf
"""
_SPARK = """
    aes_decrypt aes_encrypt aggregate assert_true base64 bigint binary boolean bround byte character_length
    collect_list collect_set count_min_sketch csc decimal double event_log exists explode explode_outer expm1 flatten
    float forall from_utc_timestamp get_json_object histogram_numeric hypot inline input_file_block_length
    input_file_block_start input_file_name int isnan isnotnull java_method list_secrets log1p long luhn_check map mask
    mean measure monotonically_increasing_id named_struct nanvl negative now percentile pmod posexplode
    posexplode_outer positive printf raise_error randn range reflect regexp rint schema_of_csv schema_of_json
    schema_of_json_agg schema_of_variant schema_of_xml sec secret sentences sequence session_window shiftleft
    shiftright shiftrightunsigned short shuffle signum size skewness smallint sort_array spark_partition_id stack
    str_to_map string struct substring_index tinyint transform_keys transform_values unbase64 unix_date unix_micros
    unix_millis unix_seconds unix_timestamp url_decode url_encode window window_time xxhash64 zip_with zstd_compress
    zstd_decompress
"""
_MYSQL = """
    adddate addtime aes_decrypt benchmark bin_to_uuid charset coercibility column_create column_get column_json
    connection_id curdate curtime export_set extractvalue format_bytes format_pico_time found_rows from_unixtime
    geomcollection geometrycollection get_format get_lock gtid_subset gtid_subtract icu_version if last_insert_id
    lastval linestring load_file makedate maketime master_pos_wait multilinestring multipoint multipolygon name_const
    natural_sort_key oct ord password period_add period_diff quote random_bytes release_all_locks release_lock
    roles_graphml row_count schema sec_to_time sformat sleep source_pos_wait statement_digest statement_digest_text
    str_to_date strcmp subdate subtime timestampadd uncompress uncompressed_length updatexml
    validate_password_strength weight_string yearweek
"""
_ORACLE = """
    appendchildxml asciistr bfilename bin_to_num chartorowid collect compose dbtimezone decompose deletexml deleting
    deref dump empty_blob empty_clob existsnode extract group_id hextoraw insertchildxml inserting lnnvl nchr new_time
    nlssort number numtodsinterval numtoyminterval nvarchar2 ora_hash powermultiset raw rawtohex rawtonhex ref
    remainder rowidtochar sessiontimezone set sqlcode sqlerrm standard_hash treat tz_offset uid updating userenv
    validate_conversion value varchar2 vsize wm_concat
"""
_OF_THE_ANALYSER = "script map_of xml_value"  # `text/` rewrites some syntax as calls of these
_NAMES = word_set(" ".join((_COMMON, _POSTGRES, _SNOWFLAKE, _SPARK, _MYSQL, _ORACLE, _OF_THE_ANALYSER)))
_EXTENSION_SCHEMAS = ("public", "extensions", "postgis")
_EXTENSION_PREFIXES = ("st_", "_st_", "postgis_", "pgr_", "pgp_", "uuid_generate_", "hstore", "h3_", "time_bucket")
_OF_EXTENSIONS = word_set(
    """addgeometrycolumn akeys avals box2d box3d citext crypt digest dmetaphone earth_box earth_distance
    gen_random_bytes gen_random_uuid gen_salt geography geometry geometrytype hmac levenshtein ll_to_earth metaphone
    nlevel similarity soundex subpath text2ltree unaccent updategeometrysrid word_similarity"""
)
# People name their own functions like this, and no platform does.
_USERS = re.compile(r"(?:f|fn|fnc|func|uf|ufn|udf|sf)_|.*_(?:fn|udf)$")


@lru_cache(maxsize=4096)
def is_built_in_function(name: str) -> bool:
    """Return whether an unqualified name is that of a built-in function."""
    name = name.lower()
    return name in _NAMES or bool(_FAMILY.match(name) and not _USERS.match(name))


def is_extension_function(schema: str, name: str) -> bool:
    """Return whether a function is of a common extension, which pg_dump qualifies with the schema that has it."""
    name = name.lower()
    return schema in _EXTENSION_SCHEMAS and (name in _OF_EXTENSIONS or name.startswith(_EXTENSION_PREFIXES))
