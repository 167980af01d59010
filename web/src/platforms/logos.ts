// The logo of each platform. Only the logos that are imported here are bundled.
import {
  type SimpleIcon,
  siApacheairflow,
  siApachecassandra,
  siApachedoris,
  siApachedruid,
  siApacheflink,
  siApachehadoop,
  siApachehive,
  siApachekafka,
  siApachepulsar,
  siApachespark,
  siApachesuperset,
  siClickhouse,
  siCockroachlabs,
  siDatabricks,
  siDuckdb,
  siElasticsearch,
  siGooglebigquery,
  siGooglebigtable,
  siGooglecloudspanner,
  siGooglecloudstorage,
  siGooglepubsub,
  siGooglesheets,
  siLooker,
  siMariadb,
  siMetabase,
  siMongodb,
  siMysql,
  siPostgresql,
  siPresto,
  siRedis,
  siSap,
  siSnowflake,
  siSqlite,
  siTeradata,
  siTrino,
} from "simple-icons";

/** Each logo, with the schemes of its platform's namespaces. */
const LOGOS: [SimpleIcon, ...string[]][] = [
  [siApacheairflow, "airflow"],
  [siApachecassandra, "cassandra"],
  [siApachedoris, "doris"],
  [siApachedruid, "druid"],
  [siApacheflink, "flink"],
  [siApachehadoop, "hdfs", "webhdfs"],
  [siApachehive, "hive", "hive2"],
  [siApachekafka, "kafka"],
  [siApachepulsar, "pulsar"],
  [siApachespark, "spark"],
  [siApachesuperset, "superset"],
  [siClickhouse, "clickhouse"],
  [siCockroachlabs, "cockroachdb"],
  [siDatabricks, "databricks", "dbfs", "unitycatalog", "unity-catalog"],
  [siDuckdb, "duckdb"],
  [siElasticsearch, "elasticsearch"],
  [siGooglebigquery, "bigquery"],
  [siGooglebigtable, "bigtable"],
  [siGooglecloudspanner, "spanner"],
  [siGooglecloudstorage, "gs", "gcs"],
  [siGooglepubsub, "pubsub"],
  [siGooglesheets, "googlesheets"],
  [siLooker, "looker"],
  [siMariadb, "mariadb"],
  [siMetabase, "metabase"],
  [siMongodb, "mongodb"],
  [siMysql, "mysql"],
  [siPostgresql, "postgres", "postgresql"],
  [siPresto, "presto"],
  [siRedis, "redis"],
  [siSap, "sap", "hana"],
  [siSnowflake, "snowflake"],
  [siSqlite, "sqlite"],
  [siTeradata, "teradata"],
  [siTrino, "trino"],
];
const BY_SCHEME = new Map(LOGOS.flatMap(([logo, ...schemes]) => schemes.map((scheme) => [scheme, logo])));

/** Returns the logo of a namespace's platform, if the library has one. */
export function logoOf(namespace: string): SimpleIcon | undefined {
  const [scheme = ""] = namespace
    .toLowerCase()
    .replace(/^jdbc:/, "")
    .split(/[:+]/);
  return BY_SCHEME.get(scheme);
}
