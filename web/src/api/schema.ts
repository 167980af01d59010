// Generated from the server's OpenAPI document by `npm run types`. Do not edit.
export interface paths {
    "/aliases": {
        parameters: {
        };
        get: operations["list_aliases"];
        post: operations["add_alias"];
    };
    "/aliases/{id}": {
        parameters: {
        };
        delete: operations["delete_alias"];
    };
    "/assets": {
        parameters: {
        };
        get: operations["list_assets"];
    };
    "/assets/{id}": {
        parameters: {
        };
        get: operations["get_asset"];
        patch: operations["change_asset"];
    };
    "/assets/{id}/formula-changes": {
        parameters: {
        };
        get: operations["get_formula_changes"];
    };
    "/assets/{id}/graph": {
        parameters: {
        };
        get: operations["get_graph"];
    };
    "/assets/{id}/impact": {
        parameters: {
        };
        get: operations["get_impact"];
        post: operations["ask_impact"];
    };
    "/assets/{id}/relationships": {
        parameters: {
        };
        get: operations["get_relationships"];
    };
    "/assets/{id}/root-cause": {
        parameters: {
        };
        get: operations["get_root_causes"];
    };
    "/assets/{id}/schema-changes": {
        parameters: {
        };
        get: operations["get_schema_changes"];
    };
    "/assets/{id}/trace": {
        parameters: {
        };
        get: operations["get_trace"];
    };
    "/assets/{id}/usage": {
        parameters: {
        };
        get: operations["get_usage"];
    };
    "/assets/{id}/writes": {
        parameters: {
        };
        get: operations["list_writes"];
    };
    "/audit": {
        parameters: {
        };
        get: operations["list_audit"];
    };
    "/badges": {
        parameters: {
        };
        get: operations["get_badges"];
    };
    "/changes": {
        parameters: {
        };
        get: operations["list_changes"];
    };
    "/connections": {
        parameters: {
        };
        get: operations["list_connections"];
        post: operations["add_connection"];
    };
    "/connections/{id}": {
        parameters: {
        };
        get: operations["get_connection"];
        delete: operations["delete_connection"];
    };
    "/coverage": {
        parameters: {
        };
        get: operations["get_coverage"];
    };
    "/coverage/external": {
        parameters: {
        };
        get: operations["list_external_references"];
    };
    "/coverage/gaps": {
        parameters: {
        };
        get: operations["list_counted_gaps"];
    };
    "/coverage/{count}": {
        parameters: {
        };
        get: operations["list_counted_containers"];
    };
    "/datastores": {
        parameters: {
        };
        get: operations["list_datastores"];
        post: operations["register_datastore"];
    };
    "/datastores/{name}": {
        parameters: {
        };
        get: operations["get_datastore"];
        delete: operations["delete_datastore"];
        patch: operations["change_datastore"];
    };
    "/datastores/{name}/between/{other}": {
        parameters: {
        };
        get: operations["get_between"];
    };
    "/datastores/{name}/computed": {
        parameters: {
        };
        get: operations["list_computed"];
    };
    "/datastores/{name}/computed/{container}": {
        parameters: {
        };
        put: operations["define_computed"];
        delete: operations["retire_computed"];
    };
    "/datastores/{name}/groups": {
        parameters: {
        };
        get: operations["get_groups"];
    };
    "/datastores/{name}/map": {
        parameters: {
        };
        get: operations["get_map"];
    };
    "/datastores/{name}/map/anomalies": {
        parameters: {
        };
        get: operations["list_map_anomalies"];
    };
    "/datastores/{name}/map/connections": {
        parameters: {
        };
        get: operations["list_map_connections"];
    };
    "/datastores/{name}/map/routes": {
        parameters: {
        };
        get: operations["get_map_routes"];
    };
    "/datastores/{name}/sync": {
        parameters: {
        };
        put: operations["report_sync"];
        post: operations["request_sync"];
    };
    "/datastores/{name}/unreported": {
        parameters: {
        };
        get: operations["list_unreported_connections"];
    };
    "/differences": {
        parameters: {
        };
        get: operations["list_differences"];
    };
    "/events": {
        parameters: {
        };
        get: operations["list_events"];
    };
    "/exclusions": {
        parameters: {
        };
        get: operations["list_exclusions"];
        post: operations["add_exclusion"];
    };
    "/exclusions/{id}": {
        parameters: {
        };
        delete: operations["undo_exclusion"];
    };
    "/failed-work": {
        parameters: {
        };
        get: operations["list_failed_work"];
    };
    "/failed-work/retry": {
        parameters: {
        };
        post: operations["retry_all_failed_work"];
    };
    "/failed-work/{id}/retry": {
        parameters: {
        };
        post: operations["retry_failed_work"];
    };
    "/fields": {
        parameters: {
        };
        get: operations["get_fields"];
    };
    "/gaps": {
        parameters: {
        };
        get: operations["list_gaps"];
    };
    "/gaps/{id}/sql": {
        parameters: {
        };
        get: operations["get_gap_sql"];
    };
    "/incidents": {
        parameters: {
        };
        get: operations["list_incidents"];
    };
    "/incidents/{id}": {
        parameters: {
        };
        get: operations["get_incident"];
    };
    "/jobs": {
        parameters: {
        };
        get: operations["list_jobs"];
    };
    "/jobs/{id}": {
        parameters: {
        };
        get: operations["get_job"];
    };
    "/jobs/{id}/graph": {
        parameters: {
        };
        get: operations["get_job_graph"];
    };
    "/keys": {
        parameters: {
        };
        get: operations["list_keys"];
        post: operations["create_key"];
    };
    "/keys/{name}": {
        parameters: {
        };
        delete: operations["revoke_key"];
    };
    "/lineage": {
        parameters: {
        };
        post: operations["send_event"];
    };
    "/pending-work": {
        parameters: {
        };
        get: operations["list_pending_work"];
    };
    "/prune": {
        parameters: {
        };
        post: operations["prune"];
    };
    "/publications/{type}/{name}": {
        parameters: {
        };
        get: operations["get_published_assets"];
        put: operations["publish"];
    };
    "/publishers": {
        parameters: {
        };
        get: operations["get_publishers"];
    };
    "/purge": {
        parameters: {
        };
        post: operations["purge"];
    };
    "/rebuild": {
        parameters: {
        };
        post: operations["rebuild"];
    };
    "/revision": {
        parameters: {
        };
        get: operations["get_revision"];
    };
    "/runs": {
        parameters: {
        };
        get: operations["list_runs"];
    };
    "/runs/{id}": {
        parameters: {
        };
        get: operations["get_run"];
    };
    "/runs/{id}/downstream": {
        parameters: {
        };
        get: operations["get_downstream_runs"];
    };
    "/runs/{id}/impact": {
        parameters: {
        };
        get: operations["get_run_impact"];
    };
    "/runs/{id}/upstream": {
        parameters: {
        };
        get: operations["get_upstream_runs"];
    };
    "/search": {
        parameters: {
        };
        get: operations["search_everything"];
    };
    "/sql-views": {
        parameters: {
        };
        get: operations["get_sql_views"];
    };
    "/status": {
        parameters: {
        };
        get: operations["get_status"];
    };
    "/suggestions": {
        parameters: {
        };
        get: operations["list_suggestions"];
    };
    "/tags": {
        parameters: {
        };
        get: operations["get_tags"];
    };
    "/unused": {
        parameters: {
        };
        get: operations["get_unused"];
    };
    "/unused/gaps": {
        parameters: {
        };
        get: operations["list_used_with_gaps"];
    };
    "/unused/undecided": {
        parameters: {
        };
        get: operations["list_undecided"];
    };
}
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        AffectedAsset: {
            asset: components["schemas"]["Asset"];
            distance: number;
            path: string[];
            fields: string[];
            certain: boolean;
            stale: boolean;
            direct: boolean;
            uses: string[];
            reached_by: string[];
            all_fields: boolean;
            more_fields: boolean;
            expressions?: {
                [key: string]: string;
            };
            members?: string[];
            reads?: number;
            readers?: components["schemas"]["Reader"][];
        };
        Alias: {
            name: components["schemas"]["Ref"];
            same_as: components["schemas"]["Ref"];
            reason: string;
            id: string;
            created_by: string;
            created_at: string;
        };
        AliasPage: {
            items: components["schemas"]["Alias"][];
            next?: string | null;
        };
        AnomalousAsset: {
            asset: components["schemas"]["Asset"];
            anomalies: components["schemas"]["Check"][];
        };
        AnomalousAssetPage: {
            items: components["schemas"]["AnomalousAsset"][];
            next?: string | null;
        };
        Asset: {
            id: string;
            namespace: string;
            name: string;
            type: string;
            datastore: string | null;
            external: boolean;
            missing: boolean;
            tier: number | null;
            owners: string[];
            anomalies: number;
            upstream_count: number;
            downstream_count: number;
            feeds_tier_1: boolean;
        };
        AssetChange: {
            tier?: number | null;
            owners?: string[] | null;
            tags?: string[] | null;
            domain?: string | null;
            fields?: {
                [key: string]: components["schemas"]["FieldPatch"];
            };
        };
        AssetDifference: {
            asset: string;
            change: ("added" | "changed" | "removed") | null;
            fields: components["schemas"]["FieldDifference"][];
            connections: components["schemas"]["ConnectionDifference"][];
        };
        AssetDifferencePage: {
            items: components["schemas"]["AssetDifference"][];
            next?: string | null;
        };
        AssetField: {
            name: string;
            type: string | null;
            description: string | null;
            quality: components["schemas"]["Quality"] | null;
            expression?: string | null;
            tags?: string[];
            added_tags?: string[];
            stopped_tags?: {
                [key: string]: string;
            };
        };
        AssetFieldRef: {
            asset: string;
            field: string | null;
        };
        AssetInFull: {
            id: string;
            namespace: string;
            name: string;
            type: string;
            datastore: string | null;
            external: boolean;
            missing: boolean;
            tier: number | null;
            owners: string[];
            anomalies: number;
            upstream_count: number;
            downstream_count: number;
            feeds_tier_1: boolean;
            fields: components["schemas"]["AssetField"][];
            fields_complete: boolean;
            aliases: components["schemas"]["Ref"][];
            examples: components["schemas"]["Ref"][];
            tags: string[];
            description: string | null;
            domain: string | null;
            url: string | null;
            last_run: components["schemas"]["Run"] | null;
            quality: components["schemas"]["Quality"] | null;
        };
        AssetMatch: {
            id: string;
            namespace: string;
            name: string;
            type: string;
            datastore: string | null;
            external: boolean;
            missing: boolean;
            tier: number | null;
            owners: string[];
            anomalies: number;
            upstream_count: number;
            downstream_count: number;
            feeds_tier_1: boolean;
            matching_fields?: string[];
            corrected?: string;
        };
        AssetMatchPage: {
            items: components["schemas"]["AssetMatch"][];
            next?: string | null;
        };
        AssetPage: {
            items: components["schemas"]["Asset"][];
            next?: string | null;
        };
        AssetReads: {
            asset: components["schemas"]["Asset"];
            since: string | null;
            known_since: string | null;
            known_until: string | null;
            reads: number;
            direct_reads: number;
            readers: components["schemas"]["Reader"][];
            fields: {
                [key: string]: number;
            };
            unread_fields: string[];
            views: components["schemas"]["ViewReads"][];
            days: components["schemas"]["DailyReads"][];
        };
        AuditEntry: {
            time: string;
            actor: string;
            action: string;
            subject: string;
            detail: Record<string, never>;
        };
        AuditEntryPage: {
            items: components["schemas"]["AuditEntry"][];
            next?: string | null;
        };
        Badges: {
            asset: string;
            gaps: number;
            last_run: components["schemas"]["Run"] | null;
            fields: number;
            field_names?: string[];
        };
        BadgesPage: {
            items: components["schemas"]["Badges"][];
            next?: string | null;
        };
        BiInput: {
            namespace: string;
            table?: string | null;
            sql?: string | null;
            fields?: components["schemas"]["FieldPair"][];
            possible?: components["schemas"]["FieldPair"][];
            contested?: components["schemas"]["FieldPair"][];
            database?: string | null;
            schema?: string | null;
            inputs?: components["schemas"]["Ref"][];
        };
        BlastRadius: {
            asset: components["schemas"]["Asset"];
            downstream: number;
            tier_1: number;
        };
        BlastRadiusPage: {
            items: components["schemas"]["BlastRadius"][];
            next?: string | null;
        };
        Check: {
            name: string;
            field: string | null;
            passed: boolean;
        };
        ComputedContainer: {
            name: string;
            sql: string;
        };
        ComputedContainerPage: {
            items: components["schemas"]["ComputedContainer"][];
            next?: string | null;
        };
        ComputedDefinition: {
            sql: string;
        };
        Connection: {
            id: string;
            upstream: string;
            downstream: string;
            sources: components["schemas"]["Source"][];
            first_seen: string;
            last_seen: string;
            confirmed: boolean;
            inferred: boolean;
            stale: boolean;
            fields?: components["schemas"]["FieldConnection"][];
            row_fields?: components["schemas"]["FieldConnection"][];
            fields_known?: boolean;
            jobs?: components["schemas"]["JobName"][];
        };
        ConnectionChange: {
            change: "added" | "changed" | "retired";
            connection: string;
            upstream: components["schemas"]["Asset"];
            downstream: components["schemas"]["Asset"];
            time: string;
            sources: components["schemas"]["Source"][];
            fields_added: components["schemas"]["FieldChange"][];
            fields_retired: components["schemas"]["FieldChange"][];
            formulas: components["schemas"]["FormulaChange"][];
            formulas_truncated: boolean;
        };
        ConnectionChangePage: {
            items: components["schemas"]["ConnectionChange"][];
            next?: string | null;
        };
        ConnectionDifference: {
            id: string;
            change: "added" | "changed" | "removed";
            fields_added: components["schemas"]["FieldChange"][];
            fields_removed: components["schemas"]["FieldChange"][];
            fields_changed: components["schemas"]["FieldChange"][];
        };
        ConnectionEnd: {
            id?: string | null;
            namespace?: string | null;
            name?: string | null;
        };
        ConnectionInFull: {
            id: string;
            upstream: string;
            downstream: string;
            sources: components["schemas"]["Source"][];
            first_seen: string;
            last_seen: string;
            confirmed: boolean;
            inferred: boolean;
            stale: boolean;
            fields?: components["schemas"]["FieldConnection"][];
            row_fields?: components["schemas"]["FieldConnection"][];
            fields_known?: boolean;
            jobs?: components["schemas"]["JobName"][];
            evidence: components["schemas"]["Evidence"][];
            evidence_truncated: boolean;
        };
        Counts: {
            events: number;
            runs: number;
            assets: number;
            connections: number;
            gaps: number;
        };
        Coverage: {
            containers?: number;
            with_lineage?: number;
            without_lineage?: number;
            with_field_lineage?: number;
            without_field_lineage?: number;
            unowned?: number;
            history_only?: number;
            landing?: number;
            unmanaged?: number;
            external?: number;
            gaps?: number;
            table_coverage?: number | null;
            field_coverage?: number | null;
            by_tier: {
                [key: string]: components["schemas"]["CoverageCounts"];
            };
            by_datastore: {
                [key: string]: components["schemas"]["CoverageCounts"];
            };
            gaps_by_cause: {
                [key: string]: number;
            };
        };
        CoverageCounts: {
            containers?: number;
            with_lineage?: number;
            without_lineage?: number;
            with_field_lineage?: number;
            without_field_lineage?: number;
            unowned?: number;
            history_only?: number;
            landing?: number;
            unmanaged?: number;
            external?: number;
            gaps?: number;
            table_coverage?: number | null;
            field_coverage?: number | null;
        };
        DailyReads: {
            day: string;
            reads: number;
        };
        Datastore: {
            name: string;
            namespaces: string[];
            database: string | null;
            schema: string | null;
            path: string | null;
            kind: "enrichment" | "source";
            shards: string[];
            history: components["schemas"]["HistoryRules"];
            landing: string[];
            mappings: components["schemas"]["NameMapping"][];
            containers: number;
            inventoried_at: string | null;
            last_sync: components["schemas"]["SyncReport"] | null;
            sync_requested_at: string | null;
            created_at: string;
        };
        DatastoreChange: {
            namespaces?: string[];
            database?: string | null;
            schema?: string | null;
            path?: string | null;
            kind?: "enrichment" | "source";
            shards?: string | string[] | null;
            history?: components["schemas"]["HistoryRules"] | null;
            landing?: string[];
            mappings?: components["schemas"]["NameMapping"][];
        };
        DatastoreMap: {
            id: string;
            datastore: string;
            linked: number;
            total: number;
            anomalies: number;
            holds: "assets" | "files" | "tables" | "topics";
            upstream: components["schemas"]["MapCard"][];
            downstream: components["schemas"]["MapCard"][];
            upstream_count: number;
            downstream_count: number;
            flows: components["schemas"]["MapFlow"][];
            next: string | null;
        };
        DatastorePage: {
            items: components["schemas"]["Datastore"][];
            next?: string | null;
        };
        DbtBuild: {
            id: string;
            place?: string[];
            checksum?: string;
            template?: string | null;
            volatile?: string[];
            uncompiled?: boolean;
            includes?: string;
            variables?: string | null;
            reads_environment?: boolean;
            branch_inputs?: components["schemas"]["Ref"][];
        };
        DeclarationReceipt: {
            in_effect: boolean;
        };
        Erased: {
            events: number;
            statements: number;
            declarations: number;
            entries: number;
            audit_entries: number;
            exclusions: number;
            aliases: number;
            shared: number;
            dry_run: boolean;
            reads?: number;
        };
        EventPage: {
            items: components["schemas"]["StoredEvent"][];
            next: string | null;
            refusals: components["schemas"]["Refusal"][];
        };
        EventReceipt: {
            status?: "success";
        };
        Evidence: {
            source: components["schemas"]["Source"];
            job: components["schemas"]["Ref"] | null;
            first_seen: string;
            last_seen: string;
            retired_at: string | null;
            count: number;
            confirmed: boolean;
            inferred: boolean;
            stale: boolean;
            fields: components["schemas"]["FieldConnection"][];
            runs: components["schemas"]["Run"][];
            statements: components["schemas"]["StoredStatement"][];
            sql?: string | null;
            note?: string | null;
            ran_by?: components["schemas"]["RanBy"][];
        };
        ExactNames: {
            job: components["schemas"]["Ref"];
            inputs: components["schemas"]["Ref"][];
            outputs: components["schemas"]["Ref"][];
        };
        Exclusion: {
            reason: string;
            connection?: string | null;
            upstream_field?: string | null;
            downstream_field?: string | null;
            gap?: string | null;
            alias?: components["schemas"]["Ref"] | null;
            datasets?: components["schemas"]["Ref"] | null;
            jobs?: components["schemas"]["Ref"] | null;
            fold?: components["schemas"]["Ref"] | null;
            job_fold?: components["schemas"]["Ref"] | null;
            id: string;
            created_by: string;
            created_at: string;
        };
        ExclusionPage: {
            items: components["schemas"]["Exclusion"][];
            next?: string | null;
        };
        FailedWork: {
            id: string;
            failed_at: string;
            description: string;
            reason: string;
        };
        FailedWorkPage: {
            items: components["schemas"]["FailedWork"][];
            next?: string | null;
        };
        Field: {
            name: string;
            type?: string | null;
            description?: string | null;
            nested?: boolean;
            expression?: string | null;
            tags?: string[];
        };
        FieldChange: {
            upstream: string;
            downstream: string | null;
        };
        FieldConnection: {
            upstream: string;
            downstream: string | null;
            kind: "direct" | "indirect";
            subtype: string | null;
            expression: string | null;
            stale: boolean;
            sources: components["schemas"]["Source"][];
            paths?: components["schemas"]["MemberPath"][];
            counted?: boolean;
        };
        FieldDifference: {
            name: string | null;
            change: "added" | "changed" | "removed";
            formulas_before?: string[];
            formulas_after?: string[];
            type_before?: string | null;
            type_after?: string | null;
        };
        FieldPair: {
            upstream: string;
            downstream?: string | null;
            kind?: ("direct" | "indirect") | null;
            subtype?: string | null;
            expression?: string | null;
        };
        FieldPatch: {
            tags?: string[] | null;
            description?: string | null;
            stopped_tags?: {
                [key: string]: string | null;
            } | null;
        };
        FormulaChange: {
            field: string;
            before: string;
            after: string;
            time: string;
            source: components["schemas"]["Source"];
            job: components["schemas"]["Ref"] | null;
        };
        FormulaHistory: {
            items: components["schemas"]["FormulaChange"][];
            next: string | null;
            truncated: boolean;
        };
        GapSql: {
            detail: string;
            sql: string[];
            truncated: boolean;
        };
        GlobFilter: {
            include?: string[];
            exclude?: string[];
        };
        Graph: {
            assets: components["schemas"]["Asset"][];
            connections: components["schemas"]["Connection"][];
            truncated?: boolean;
        };
        GraphPage: {
            assets: components["schemas"]["Asset"][];
            connections: components["schemas"]["Connection"][];
            truncated?: boolean;
            next?: string | null;
        };
        Group: {
            size: number;
            own: number;
            graph: components["schemas"]["Graph"];
            anchor: string;
            id: string;
        };
        Groups: {
            items: components["schemas"]["Group"][];
            next: string | null;
            total: number;
            truncated: boolean;
        };
        HistoryRules: {
            audit?: boolean;
            users?: components["schemas"]["GlobFilter"];
            schemas?: components["schemas"]["GlobFilter"];
            tables?: components["schemas"]["GlobFilter"];
            readers?: components["schemas"]["GlobFilter"];
        };
        HistoryWindow: {
            since: string;
            until: string;
        };
        Impact: {
            items: components["schemas"]["AffectedAsset"][];
            gaps: components["schemas"]["OpenGap"][];
            truncated: boolean;
            origins: components["schemas"]["Asset"][];
            fields: string[];
            unknown_fields: string[];
            hops: components["schemas"]["ImpactHop"][];
            nearby_gaps: components["schemas"]["OpenGap"][];
            gaps_truncated: boolean;
            own_fields?: string[];
            incomplete?: string | null;
            readers?: components["schemas"]["Reader"][];
            readers_since?: string | null;
            filtered_out?: components["schemas"]["Asset"][];
            totals?: components["schemas"]["ImpactTotals"] | null;
        };
        ImpactHop: {
            upstream: string;
            downstream: string;
            stale: boolean;
            jobs?: components["schemas"]["JobName"][];
        };
        ImpactRequest: {
            fields?: string[];
            as_of?: string | null;
            limit?: number;
            allow_unknown?: boolean;
            values?: boolean;
        };
        ImpactTotals: {
            assets: number;
            tier_1: number;
            direct: number;
            owners: string[];
        };
        Incident: {
            id: string;
            reason: "anomaly" | "failed" | "late" | "missing_field";
            state: "closed" | "open";
            asset: components["schemas"]["Asset"];
            detail: string;
            run: components["schemas"]["Run"] | null;
            opened_at: string;
            closed_at: string | null;
            problems: components["schemas"]["IncidentProblem"][];
            problem_count: number;
            tier_1: components["schemas"]["Asset"][];
            owners: string[];
            truncated: boolean;
        };
        IncidentProblem: {
            asset: components["schemas"]["Asset"];
            reason: "anomaly" | "failed" | "late" | "missing_field";
            detail: string;
            opened_at: string;
            closed_at: string | null;
        };
        Incidents: {
            items: components["schemas"]["Incident"][];
            next: string | null;
            updating: boolean;
        };
        Job: {
            id: string;
            namespace: string;
            name: string;
            type: string | null;
            integration: string | null;
            description: string | null;
            owners: string[];
            tags: string[];
            last_seen: string;
            last_run: components["schemas"]["Run"];
        };
        JobDataset: {
            asset: components["schemas"]["Asset"];
            last_seen: string;
            confirmed: boolean;
            stale: boolean;
        };
        JobDependency: {
            upstream: string;
            downstream: string;
            assets: string[];
            declared: boolean;
            confirmed: boolean;
        };
        JobGraph: {
            job: string;
            jobs: components["schemas"]["JobNode"][];
            dependencies: components["schemas"]["JobDependency"][];
            assets: components["schemas"]["Asset"][];
            truncated: boolean;
            incomplete?: string | null;
        };
        JobInFull: {
            id: string;
            namespace: string;
            name: string;
            type: string | null;
            last_run: components["schemas"]["Run"] | null;
            integration: string | null;
            description: string | null;
            owners: string[];
            tags: string[];
            source_location: components["schemas"]["SourceLocation"] | null;
            parent: components["schemas"]["JobNode"] | null;
            parents: components["schemas"]["JobNode"][];
            children: components["schemas"]["JobNode"][];
            sql: string | null;
            sql_versions: components["schemas"]["SqlVersion"][];
            inputs: components["schemas"]["JobDataset"][];
            outputs: components["schemas"]["JobDataset"][];
            runs: components["schemas"]["Run"][];
            failure_rate: number | null;
            median_duration_seconds: number | null;
        };
        JobName: {
            id: string;
            namespace: string;
            name: string;
        };
        JobNode: {
            id: string;
            namespace: string;
            name: string;
            type: string | null;
            last_run: components["schemas"]["Run"] | null;
        };
        JobPage: {
            items: components["schemas"]["Job"][];
            next: string | null;
            declared: components["schemas"]["JobName"][];
        };
        Key: {
            name: string;
            role: "admin" | "manager" | "producer" | "viewer";
            created_at: string;
            revoked_at: string | null;
            scope: components["schemas"]["Scope"] | null;
        };
        KeyPage: {
            items: components["schemas"]["Key"][];
            next?: string | null;
        };
        KeyRequest: {
            name: string;
            role: "admin" | "manager" | "producer" | "viewer";
            scope?: components["schemas"]["Scope"] | null;
        };
        LinkedRun: {
            run: components["schemas"]["Run"];
            distance: number;
            links: components["schemas"]["RunLink"][];
        };
        ManualConnection: {
            upstream: components["schemas"]["ConnectionEnd"];
            downstream: components["schemas"]["ConnectionEnd"];
            fields?: components["schemas"]["FieldPair"][];
            note?: string | null;
        };
        MapCard: {
            id: string;
            datastore: string | null;
            namespace: string;
            linked: number;
            linked_on_side: number;
            total: number;
            via: string[];
            anomalies: number;
            red: boolean;
            capped: boolean;
            distance: number;
            external: boolean;
            holds: "assets" | "files" | "tables" | "topics";
        };
        MapConnection: {
            id: string;
            upstream: components["schemas"]["Asset"];
            downstream: components["schemas"]["Asset"];
            red: boolean;
        };
        MapConnectionPage: {
            items: components["schemas"]["MapConnection"][];
            next?: string | null;
        };
        MapFlow: {
            side: "downstream" | "upstream";
            upstream: string;
            downstream: string;
            connections: number;
            red: boolean;
        };
        MapRoutes: {
            between: components["schemas"]["MapFlow"][];
            beyond: components["schemas"]["MapFlow"][];
        };
        MemberPath: {
            upstream?: string;
            downstream?: string;
            copied?: boolean;
        };
        NameMapping: {
            namespace: string;
            from: string;
            to: string;
        };
        NewAlias: {
            name: components["schemas"]["Ref"];
            same_as: components["schemas"]["Ref"];
            reason: string;
        };
        NewExclusion: {
            reason: string;
            connection?: string | null;
            upstream_field?: string | null;
            downstream_field?: string | null;
            gap?: string | null;
            alias?: components["schemas"]["Ref"] | null;
            datasets?: components["schemas"]["Ref"] | null;
            jobs?: components["schemas"]["Ref"] | null;
            fold?: components["schemas"]["Ref"] | null;
            job_fold?: components["schemas"]["Ref"] | null;
        };
        NewKey: {
            name: string;
            role: "admin" | "manager" | "producer" | "viewer";
            created_at: string;
            revoked_at: string | null;
            scope: components["schemas"]["Scope"] | null;
            key: string;
        };
        OpenGap: {
            id: string;
            cause: string;
            asset: string | null;
            detail: string;
            remedy: string;
            source: components["schemas"]["Source"] | null;
            job: components["schemas"]["Ref"] | null;
            last_seen: string | null;
            asset_name?: string | null;
        };
        OpenGapPage: {
            items: components["schemas"]["OpenGap"][];
            next?: string | null;
        };
        ParentRun: {
            run_id: string;
            job: components["schemas"]["JobName"];
            reported: boolean;
        };
        PendingWork: {
            description: string;
            amount: number;
        };
        PendingWorkPage: {
            items: components["schemas"]["PendingWork"][];
            next?: string | null;
        };
        PossibleHolder: {
            asset: components["schemas"]["Asset"];
            tags: string[];
            path: components["schemas"]["AssetFieldRef"][];
        };
        ProblemDocument: {
            type: string;
            title: string;
            status: number;
            detail: string;
            message: string;
            field: string | null;
        };
        PruneRequest: {
            before: string;
            writes_before?: string | null;
            confirm?: boolean;
        };
        PublicationRequest: {
            connections?: components["schemas"]["PublishedConnection"][];
            assets?: components["schemas"]["PublishedAsset"][];
            gaps?: components["schemas"]["StatedGap"][];
            time?: string | null;
            complete?: boolean;
            part?: components["schemas"]["UploadPart"] | null;
        };
        PublishedAsset: {
            namespace: string;
            name: string;
            type?: string | null;
            fields?: components["schemas"]["Field"][];
            fields_complete?: boolean;
            definition?: string | null;
            dialect?: string | null;
            inputs?: components["schemas"]["Ref"][];
            description?: string | null;
            owners?: string[];
            tags?: string[];
            tier?: number | null;
            domain?: string | null;
            url?: string | null;
            hierarchy?: [
                string,
                string
            ][];
            stands_for?: components["schemas"]["Ref"][] | null;
            readings?: components["schemas"]["BiInput"][];
            aliases?: components["schemas"]["Ref"][];
            built_on?: components["schemas"]["Ref"] | null;
            build?: components["schemas"]["DbtBuild"] | null;
        };
        PublishedAssets: {
            items: components["schemas"]["PublishedAsset"][];
            next: string | null;
            time: string;
        };
        PublishedConnection: {
            upstream: components["schemas"]["ConnectionEnd"];
            downstream: components["schemas"]["ConnectionEnd"];
            fields?: components["schemas"]["FieldPair"][];
            inferred?: boolean;
        };
        PublisherStatus: {
            type: string;
            name: string;
            published_at: string;
            complete_at: string | null;
        };
        PublisherStatusPage: {
            items: components["schemas"]["PublisherStatus"][];
            next?: string | null;
        };
        Purge: {
            namespace?: string | null;
            job?: string | null;
            publisher?: string | null;
            sent_by?: string | null;
            dry_run?: boolean;
        };
        Quality: {
            score: number;
            checks: components["schemas"]["Check"][];
            anomalies: components["schemas"]["Check"][];
        };
        RanBy: {
            type: string;
            name: string;
        };
        ReadCoverage: {
            datastore: string;
            known_since: string | null;
            known_until: string | null;
            days_with_reads: number;
            unread_since: string | null;
            reason: string | null;
        };
        Reader: {
            user: string | null;
            reads: number;
            last_read: string;
        };
        RebuildStarted: {
            status: "started";
        };
        Ref: {
            namespace: string;
            name: string;
        };
        Refusal: {
            time: string;
            reason: string;
            job: string | null;
            key: string | null;
            count: number;
        };
        Registration: {
            name: string;
            namespaces: string[];
            database?: string | null;
            schema?: string | null;
            path?: string | null;
            kind?: ("enrichment" | "source") | null;
            shards?: string | string[] | null;
            history?: components["schemas"]["HistoryRules"] | null;
            landing?: string[];
            mappings?: components["schemas"]["NameMapping"][];
        };
        Relationships: {
            asset: components["schemas"]["Asset"];
            parents: components["schemas"]["Relative"][];
            children: components["schemas"]["Relative"][];
            truncated: boolean;
        };
        Relative: {
            type: string;
            name: string;
            tree: "domain" | "publisher" | "storage";
            asset?: components["schemas"]["Asset"] | null;
        };
        Retention: {
            before: string;
            writes_before?: string | null;
        };
        RetryStarted: {
            retried: number;
        };
        Revision: {
            graph: string;
            data: string;
        };
        RootCause: {
            asset: components["schemas"]["Asset"];
            distance: number;
            reason: "anomaly" | "failed" | "late";
            run: components["schemas"]["Run"] | null;
            reasons: ("anomaly" | "failed" | "late")[];
            detail: string;
            path: string[];
            stale: boolean;
        };
        RootCauses: {
            items: components["schemas"]["RootCause"][];
            next: string | null;
            own: components["schemas"]["RootCause"] | null;
            asset: string;
            assets: components["schemas"]["Asset"][];
            truncated: boolean;
            changes?: components["schemas"]["UpstreamChange"][];
            changes_truncated?: boolean;
        };
        Run: {
            id: string;
            run_id: string;
            job: components["schemas"]["Ref"];
            state: "ABORT" | "COMPLETE" | "FAIL" | "RUNNING";
            started_at: string | null;
            ended_at: string | null;
            parent: string | null;
            inputs: string[];
            outputs: string[];
            rows: number | null;
            error: string | null;
            job_id: string;
            duration_seconds: number | null;
            output_rows: {
                [key: string]: number;
            };
            presumed: boolean;
            presumed_outputs: string[];
            error_cause?: string | null;
        };
        RunImpact: {
            items: components["schemas"]["AffectedAsset"][];
            gaps: components["schemas"]["OpenGap"][];
            truncated: boolean;
            origins: components["schemas"]["Asset"][];
            fields: string[];
            unknown_fields: string[];
            hops: components["schemas"]["ImpactHop"][];
            nearby_gaps: components["schemas"]["OpenGap"][];
            gaps_truncated: boolean;
            own_fields?: string[];
            incomplete?: string | null;
            readers?: components["schemas"]["Reader"][];
            readers_since?: string | null;
            filtered_out?: components["schemas"]["Asset"][];
            totals?: components["schemas"]["ImpactTotals"] | null;
            run: components["schemas"]["Run"];
            presumed: boolean;
            owners: string[];
        };
        RunInFull: {
            id: string;
            run_id: string;
            job: components["schemas"]["Ref"];
            state: "ABORT" | "COMPLETE" | "FAIL" | "RUNNING";
            started_at: string | null;
            ended_at: string | null;
            parent: string | null;
            inputs: string[];
            outputs: string[];
            rows: number | null;
            error: string | null;
            job_id: string;
            duration_seconds: number | null;
            output_rows: {
                [key: string]: number;
            };
            presumed: boolean;
            presumed_outputs: string[];
            error_cause?: string | null;
            sql: string | null;
            query_id: string | null;
            statements: components["schemas"]["StoredStatement"][];
            parent_run?: components["schemas"]["ParentRun"] | null;
            exact_names?: components["schemas"]["ExactNames"] | null;
            pruned?: boolean;
        };
        RunLineage: {
            run: components["schemas"]["Run"];
            direction: "downstream" | "upstream";
            items: components["schemas"]["LinkedRun"][];
            related_runs: components["schemas"]["Run"][];
            without_writer: string[];
            assets: components["schemas"]["Asset"][];
            truncated: boolean;
            incomplete?: string | null;
        };
        RunLink: {
            upstream: string;
            downstream: string;
            basis: "declared" | "time" | "version";
            asset?: string | null;
            read_as?: string | null;
            version?: string | null;
        };
        RunPage: {
            items: components["schemas"]["Run"][];
            next?: string | null;
        };
        SchemaChange: {
            field: string;
            change: "added" | "removed" | "retyped";
            time: string;
            not_before: string;
            before?: string | null;
            after?: string | null;
        };
        SchemaChangePage: {
            items: components["schemas"]["SchemaChange"][];
            next?: string | null;
        };
        Scope: {
            publishers?: string[];
            datastores?: string[];
            namespaces?: string[];
        };
        SearchResult: {
            kind: "asset" | "datastore" | "field" | "job" | "tag";
            name: string;
            asset?: components["schemas"]["Asset"] | null;
            job?: components["schemas"]["JobName"] | null;
            namespaces?: string[];
        };
        SearchResults: {
            results: components["schemas"]["SearchResult"][];
            more: ("asset" | "datastore" | "field" | "job" | "tag")[];
            corrected: string | null;
        };
        Source: {
            type: "bi" | "catalog" | "computed" | "dbt" | "history" | "job" | "manual" | "openlineage" | "scan" | "view";
            name: string;
        };
        SourceLocation: {
            url: string | null;
            repo_url: string | null;
            path: string | null;
            branch: string | null;
            version: string | null;
        };
        SqlVersion: {
            sql: string;
            since: string;
            run: string;
            failed: boolean;
            current: boolean;
        };
        SqlView: {
            name: string;
            description: string;
            columns: components["schemas"]["SqlViewColumn"][];
        };
        SqlViewColumn: {
            name: string;
            type: string;
        };
        SqlViews: {
            items: components["schemas"]["SqlView"][];
            behind_since: string | null;
        };
        StatedGap: {
            cause: string;
            detail: string;
            remedy?: string;
            asset?: components["schemas"]["Ref"] | null;
        };
        Status: {
            version: string;
            pending: number;
            counts: components["schemas"]["Counts"];
            role: "admin" | "manager" | "producer" | "viewer";
            pruned_before: string | null;
            failed_work: number;
            incomplete: string | null;
            up_to_date: boolean;
        };
        StoppedTag: {
            asset: components["schemas"]["Asset"];
            name: string;
            tag: string;
            reason: string;
            stopped_by: string;
            formula_changed_at: string | null;
        };
        StoredEvent: {
            time: string;
            run: string | null;
            key: string | null;
            event: Record<string, never>;
            arrived_at: string | null;
        };
        StoredStatement: {
            id: string | null;
            datastore: string;
            time: string;
            user: string | null;
            sql: string;
            failed: boolean;
            ran_by?: components["schemas"]["RanBy"][];
        };
        SuggestedCommand: {
            effect: string;
            command: string;
            names: number;
            examples: string[];
            edit: components["schemas"]["SuggestedEdit"];
        };
        SuggestedEdit: {
            datastore: string;
            namespaces?: string[];
            database?: string | null;
            mapping?: components["schemas"]["NameMapping"] | null;
            alias?: components["schemas"]["NewAlias"] | null;
        };
        Suggestion: {
            kind: "alias" | "mapping" | "namespace" | "register";
            namespace: string;
            names: number;
            evidence: string;
            command: string | null;
            choices: components["schemas"]["SuggestedCommand"][];
        };
        SuggestionPage: {
            items: components["schemas"]["Suggestion"][];
            next?: string | null;
        };
        SyncReport: {
            started_at: string;
            ended_at?: string | null;
            window?: components["schemas"]["HistoryWindow"] | null;
            counts?: {
                [key: string]: number;
            };
            errors?: string[];
            resume?: Record<string, never>;
        };
        TableWriter: {
            type: "bi" | "catalog" | "computed" | "dbt" | "history" | "job" | "manual" | "openlineage" | "scan" | "view";
            name: string;
            namespace: string | null;
            id: string | null;
            user: string | null;
            last_seen: string;
        };
        TagCount: {
            tag: string;
            fields: number;
            assets: number;
        };
        TagCountPage: {
            items: components["schemas"]["TagCount"][];
            next?: string | null;
        };
        TaggedField: {
            asset: components["schemas"]["Asset"];
            name: string;
            tags: string[];
            inherited: boolean;
            distance: number;
            path: components["schemas"]["AssetFieldRef"][];
            stale: boolean;
        };
        TaggedFields: {
            items: components["schemas"]["TaggedField"][];
            next: string | null;
            total: number;
            possible: components["schemas"]["PossibleHolder"][];
            stops: components["schemas"]["StoppedTag"][];
            assets: components["schemas"]["Asset"][];
            truncated: boolean;
            incomplete?: string | null;
        };
        Trace: {
            assets: components["schemas"]["Asset"][];
            connections: components["schemas"]["Connection"][];
            truncated?: boolean;
            asset: string;
            field: string | null;
            field_known: boolean;
            as_of: string | null;
            gaps: components["schemas"]["OpenGap"][];
            gaps_truncated: boolean;
            runs: components["schemas"]["Run"][];
            written_by: {
                [key: string]: string;
            };
            evidence: components["schemas"]["TraceEvidence"][];
            evidence_truncated: boolean;
            incomplete?: string | null;
        };
        TraceEvidence: {
            connection: string;
            source: components["schemas"]["Source"];
            first_seen: string;
            last_seen: string;
            count: number;
            stale: boolean;
            sql: string | null;
            user: string | null;
            note: string | null;
            ran_by?: components["schemas"]["RanBy"][];
        };
        UnreportedConnection: {
            upstream: components["schemas"]["Ref"];
            downstream: components["schemas"]["Ref"];
            first_seen: string;
            last_seen: string;
            count: number;
            statement: components["schemas"]["StoredStatement"];
        };
        UnreportedConnectionPage: {
            items: components["schemas"]["UnreportedConnection"][];
            next?: string | null;
        };
        UnusedTable: {
            asset: components["schemas"]["Asset"];
            last_read: string | null;
            jobs: components["schemas"]["TableWriter"][];
        };
        UnusedTables: {
            items: components["schemas"]["UnusedTable"][];
            days: number;
            coverage: components["schemas"]["ReadCoverage"][];
            undecided: number;
            gaps?: number;
            next?: string | null;
            incomplete?: string | null;
        };
        UploadPart: {
            upload: string;
            number: number;
            of: number;
        };
        UpstreamChange: {
            asset: components["schemas"]["Asset"];
            distance: number;
            field: string;
            change: "added" | "formula" | "removed" | "retyped";
            time: string;
            before: string | null;
            after: string | null;
            source: components["schemas"]["Source"] | null;
            path: string[];
            stale: boolean;
        };
        ViewReads: {
            asset: components["schemas"]["Asset"];
            reads: number;
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export interface operations {
    list_aliases: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AliasPage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    add_alias: {
        parameters: {
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewAlias"];
            };
        };
        responses: {
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Alias"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    delete_alias: {
        parameters: {
            path: {
                id: string;
            };
        };
        responses: {
            204: {
                headers: {
                    [name: string]: unknown;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_assets: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
                namespace?: string;
                name?: string;
                q?: string;
                typos?: boolean;
                datastore?: string;
                external?: boolean;
                missing?: boolean;
                tier?: number;
                feeds_tier_1?: boolean;
                owner?: string;
                tag?: string;
                sort?: "links";
                as_of?: string;
                format?: "csv" | "json";
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AssetMatchPage"];
                    "text/csv": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_asset: {
        parameters: {
            query?: {
                as_of?: string;
            };
            path: {
                id: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AssetInFull"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    change_asset: {
        parameters: {
            path: {
                id: string;
            };
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AssetChange"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AssetInFull"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_formula_changes: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
                field?: string;
                as_of?: string;
            };
            path: {
                id: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["FormulaHistory"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_graph: {
        parameters: {
            query?: {
                direction?: "both" | "downstream" | "upstream";
                depth?: number;
                limit?: number;
                field?: string;
                fields?: boolean;
                source?: "bi" | "catalog" | "computed" | "dbt" | "history" | "job" | "manual" | "openlineage" | "scan" | "view";
                as_of?: string;
                jobs?: boolean;
                format?: "csv" | "dot" | "json" | "mermaid";
            };
            path: {
                id: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Graph"];
                    "text/csv": string;
                    "text/vnd.mermaid": string;
                    "text/vnd.graphviz": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_impact: {
        parameters: {
            query?: {
                as_of?: string;
                limit?: number;
                jobs?: boolean;
                q?: string;
                only?: "direct" | "tier_1";
                field?: string;
                values?: boolean;
                format?: "csv" | "dot" | "json" | "mermaid";
            };
            path: {
                id: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Impact"];
                    "text/csv": string;
                    "text/vnd.mermaid": string;
                    "text/vnd.graphviz": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    ask_impact: {
        parameters: {
            path: {
                id: string;
            };
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ImpactRequest"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Impact"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_relationships: {
        parameters: {
            query?: {
                as_of?: string;
                format?: "csv" | "dot" | "json" | "mermaid";
            };
            path: {
                id: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Relationships"];
                    "text/csv": string;
                    "text/vnd.mermaid": string;
                    "text/vnd.graphviz": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_root_causes: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
                as_of?: string;
                since?: string;
                format?: "csv" | "dot" | "json" | "mermaid";
            };
            path: {
                id: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["RootCauses"];
                    "text/csv": string;
                    "text/vnd.mermaid": string;
                    "text/vnd.graphviz": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_schema_changes: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
                since?: string;
                as_of?: string;
                format?: "csv" | "json";
            };
            path: {
                id: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SchemaChangePage"];
                    "text/csv": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_trace: {
        parameters: {
            query?: {
                field?: string;
                as_of?: string;
                filters?: boolean;
                evidence?: boolean;
                limit?: number;
                jobs?: boolean;
                format?: "csv" | "dot" | "html" | "json" | "mermaid";
            };
            path: {
                id: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Trace"];
                    "text/csv": string;
                    "text/vnd.mermaid": string;
                    "text/vnd.graphviz": string;
                    "text/html": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_usage: {
        parameters: {
            query?: {
                since?: string;
                as_of?: string;
                format?: "csv" | "json";
            };
            path: {
                id: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AssetReads"];
                    "text/csv": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_writes: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
                as_of?: string;
            };
            path: {
                id: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["RunPage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_audit: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
                since?: string;
                until?: string;
                actor?: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AuditEntryPage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_badges: {
        parameters: {
            query: {
                assets: string;
                field_names?: boolean;
                as_of?: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["BadgesPage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_changes: {
        parameters: {
            query: {
                limit?: number;
                cursor?: string;
                since: string;
                until?: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ConnectionChangePage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_connections: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
                datastore?: string;
                source?: "bi" | "catalog" | "computed" | "dbt" | "history" | "job" | "manual" | "openlineage" | "scan" | "view";
                fields?: boolean;
                as_of?: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["GraphPage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    add_connection: {
        parameters: {
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ManualConnection"];
            };
        };
        responses: {
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Connection"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_connection: {
        parameters: {
            query?: {
                as_of?: string;
            };
            path: {
                id: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ConnectionInFull"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    delete_connection: {
        parameters: {
            query?: {
                upstream_field?: string;
                downstream_field?: string;
                created_by?: string;
            };
            path: {
                id: string;
            };
        };
        responses: {
            204: {
                headers: {
                    [name: string]: unknown;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_coverage: {
        parameters: {
            query?: {
                datastore?: string;
                tier?: "1" | "2" | "3" | "4" | "5" | "6" | "7" | "8" | "9" | "none";
                landing?: string;
                as_of?: string;
                format?: "csv" | "json";
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Coverage"];
                    "text/csv": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_external_references: {
        parameters: {
            query?: {
                datastore?: string;
                tier?: "1" | "2" | "3" | "4" | "5" | "6" | "7" | "8" | "9" | "none";
                landing?: string;
                as_of?: string;
                limit?: number;
                cursor?: string;
                format?: "csv" | "json";
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["BlastRadiusPage"];
                    "text/csv": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_counted_gaps: {
        parameters: {
            query?: {
                datastore?: string;
                tier?: "1" | "2" | "3" | "4" | "5" | "6" | "7" | "8" | "9" | "none";
                landing?: string;
                as_of?: string;
                limit?: number;
                cursor?: string;
                cause?: string;
                format?: "csv" | "json";
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["OpenGapPage"];
                    "text/csv": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_counted_containers: {
        parameters: {
            query?: {
                datastore?: string;
                tier?: "1" | "2" | "3" | "4" | "5" | "6" | "7" | "8" | "9" | "none";
                landing?: string;
                as_of?: string;
                limit?: number;
                cursor?: string;
                format?: "csv" | "json";
            };
            path: {
                count: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AssetPage"];
                    "text/csv": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_datastores: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DatastorePage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    register_datastore: {
        parameters: {
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Registration"];
            };
        };
        responses: {
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Datastore"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_datastore: {
        parameters: {
            path: {
                name: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Datastore"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    delete_datastore: {
        parameters: {
            path: {
                name: string;
            };
        };
        responses: {
            204: {
                headers: {
                    [name: string]: unknown;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    change_datastore: {
        parameters: {
            path: {
                name: string;
            };
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["DatastoreChange"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Datastore"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_between: {
        parameters: {
            query?: {
                namespace?: boolean;
                fields?: boolean;
                limit?: number;
                as_of?: string;
                format?: "csv" | "dot" | "json" | "mermaid";
            };
            path: {
                name: string;
                other: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Graph"];
                    "text/csv": string;
                    "text/vnd.mermaid": string;
                    "text/vnd.graphviz": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_computed: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
            };
            path: {
                name: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ComputedContainerPage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    define_computed: {
        parameters: {
            path: {
                name: string;
                container: string;
            };
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ComputedDefinition"];
            };
        };
        responses: {
            204: {
                headers: {
                    [name: string]: unknown;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    retire_computed: {
        parameters: {
            path: {
                name: string;
                container: string;
            };
        };
        responses: {
            204: {
                headers: {
                    [name: string]: unknown;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_groups: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
                asset?: string;
                assets_per_group?: number;
                fields?: boolean;
                as_of?: string;
                format?: "csv" | "dot" | "json" | "mermaid";
            };
            path: {
                name: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Groups"];
                    "text/csv": string;
                    "text/vnd.mermaid": string;
                    "text/vnd.graphviz": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_map: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
                depth?: number;
                as_of?: string;
                format?: "csv" | "dot" | "json" | "mermaid";
            };
            path: {
                name: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DatastoreMap"];
                    "text/csv": string;
                    "text/vnd.mermaid": string;
                    "text/vnd.graphviz": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_map_anomalies: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
                depth?: number;
                as_of?: string;
                card?: string;
            };
            path: {
                name: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AnomalousAssetPage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_map_connections: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
                depth?: number;
                as_of?: string;
                side?: "downstream" | "upstream";
                upstream?: string;
                downstream?: string;
            };
            path: {
                name: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["MapConnectionPage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_map_routes: {
        parameters: {
            query?: {
                card?: string;
                depth?: number;
                as_of?: string;
            };
            path: {
                name: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["MapRoutes"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    report_sync: {
        parameters: {
            path: {
                name: string;
            };
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["SyncReport"];
            };
        };
        responses: {
            204: {
                headers: {
                    [name: string]: unknown;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    request_sync: {
        parameters: {
            path: {
                name: string;
            };
        };
        responses: {
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Datastore"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_unreported_connections: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
            };
            path: {
                name: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["UnreportedConnectionPage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_differences: {
        parameters: {
            query: {
                assets: string;
                since: string;
                until?: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AssetDifferencePage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_events: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
                run?: string;
                order?: "arrival" | "time";
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["EventPage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_exclusions: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ExclusionPage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    add_exclusion: {
        parameters: {
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewExclusion"];
            };
        };
        responses: {
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Exclusion"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    undo_exclusion: {
        parameters: {
            path: {
                id: string;
            };
        };
        responses: {
            204: {
                headers: {
                    [name: string]: unknown;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_failed_work: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["FailedWorkPage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    retry_all_failed_work: {
        parameters: {
        };
        responses: {
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["RetryStarted"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    retry_failed_work: {
        parameters: {
            path: {
                id: string;
            };
        };
        responses: {
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["RetryStarted"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_fields: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
                tag?: string;
                asset?: string;
                stale?: boolean;
                as_of?: string;
                format?: "csv" | "dot" | "json" | "mermaid";
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["TaggedFields"];
                    "text/csv": string;
                    "text/vnd.mermaid": string;
                    "text/vnd.graphviz": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_gaps: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
                asset?: string;
                datastore?: string;
                cause?: string;
                as_of?: string;
                format?: "csv" | "json";
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["OpenGapPage"];
                    "text/csv": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_gap_sql: {
        parameters: {
            path: {
                id: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["GapSql"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_incidents: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
                asset?: string;
                state?: "closed" | "open";
                reason?: "anomaly" | "failed" | "late" | "missing_field";
                format?: "csv" | "json";
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Incidents"];
                    "text/csv": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_incident: {
        parameters: {
            path: {
                id: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Incident"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_jobs: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
                namespace?: string;
                name?: string;
                q?: string;
                as_of?: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["JobPage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_job: {
        parameters: {
            query?: {
                as_of?: string;
            };
            path: {
                id: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["JobInFull"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_job_graph: {
        parameters: {
            query?: {
                direction?: "both" | "downstream" | "upstream";
                depth?: number;
                limit?: number;
                as_of?: string;
                format?: "csv" | "dot" | "json" | "mermaid";
            };
            path: {
                id: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["JobGraph"];
                    "text/csv": string;
                    "text/vnd.mermaid": string;
                    "text/vnd.graphviz": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_keys: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["KeyPage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    create_key: {
        parameters: {
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["KeyRequest"];
            };
        };
        responses: {
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["NewKey"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    revoke_key: {
        parameters: {
            path: {
                name: string;
            };
        };
        responses: {
            204: {
                headers: {
                    [name: string]: unknown;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    send_event: {
        parameters: {
        };
        requestBody: {
            content: {
                "application/json": Record<string, never>;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["EventReceipt"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_pending_work: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["PendingWorkPage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    prune: {
        parameters: {
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["PruneRequest"];
            };
        };
        responses: {
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Retention"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_published_assets: {
        parameters: {
            query?: {
                datastore?: string;
                limit?: number;
                cursor?: string;
            };
            path: {
                type: string;
                name: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["PublishedAssets"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    publish: {
        parameters: {
            path: {
                type: string;
                name: string;
            };
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["PublicationRequest"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DeclarationReceipt"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_publishers: {
        parameters: {
            query?: {
                type?: "bi" | "catalog" | "dbt";
                prefix?: string;
                limit?: number;
                cursor?: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["PublisherStatusPage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    purge: {
        parameters: {
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Purge"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Erased"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    rebuild: {
        parameters: {
        };
        responses: {
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["RebuildStarted"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_revision: {
        parameters: {
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Revision"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_runs: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
                namespace?: string;
                job?: string;
                job_id?: string;
                run_id?: string;
                asset?: string;
                state?: "ABORT" | "COMPLETE" | "FAIL" | "RUNNING";
                parent?: string;
                since?: string;
                until?: string;
                as_of?: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["RunPage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_run: {
        parameters: {
            query?: {
                as_of?: string;
            };
            path: {
                id: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["RunInFull"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_downstream_runs: {
        parameters: {
            query?: {
                depth?: number;
                limit?: number;
                as_of?: string;
                format?: "csv" | "json";
            };
            path: {
                id: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["RunLineage"];
                    "text/csv": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_run_impact: {
        parameters: {
            query?: {
                as_of?: string;
                limit?: number;
                jobs?: boolean;
                q?: string;
                only?: "direct" | "tier_1";
                format?: "csv" | "dot" | "json" | "mermaid";
            };
            path: {
                id: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["RunImpact"];
                    "text/csv": string;
                    "text/vnd.mermaid": string;
                    "text/vnd.graphviz": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_upstream_runs: {
        parameters: {
            query?: {
                depth?: number;
                limit?: number;
                as_of?: string;
                format?: "csv" | "json";
            };
            path: {
                id: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["RunLineage"];
                    "text/csv": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    search_everything: {
        parameters: {
            query: {
                q: string;
                limit?: number;
                as_of?: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SearchResults"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_sql_views: {
        parameters: {
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SqlViews"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_status: {
        parameters: {
            query?: {
                wait?: number;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Status"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_suggestions: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SuggestionPage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_tags: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
                format?: "csv" | "json";
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["TagCountPage"];
                    "text/csv": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    get_unused: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
                datastore?: string;
                days?: number;
                format?: "csv" | "json";
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["UnusedTables"];
                    "text/csv": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_used_with_gaps: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
                datastore?: string;
                days?: number;
                format?: "csv" | "json";
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AssetPage"];
                    "text/csv": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
    list_undecided: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
                datastore?: string;
                days?: number;
                format?: "csv" | "json";
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AssetPage"];
                    "text/csv": string;
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDocument"];
                };
            };
        };
    };
}
