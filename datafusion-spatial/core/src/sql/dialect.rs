//! The session's SQL dialect, with what PostGIS's SQL needs.
//!
//! sqlparser reads those operators only in the PostgreSQL dialect, which lacks `* EXCLUDE`, `{'a': 1}` and more.

use std::any::TypeId;
use std::iter::Peekable;
use std::str::Chars;

use datafusion::sql::sqlparser::ast::{
    CastKind, ColumnOption, Expr, GranteesType, Ident, ObjectNamePart, Statement,
};
use datafusion::sql::sqlparser::dialect::{Dialect, Precedence};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::Token;
use datafusion_spatial_common::sql_text::is_word;

use super::operators;

#[derive(Debug)]
pub struct WithSpatialOperators(pub Box<dyn Dialect>);

/// Above that of `||`, so that `a ->> 'b' || c` and `a ->> 'b' = c` are read as in PostgreSQL.
const JSON_PRECEDENCE: u8 = 45;

/// As in `geography 'POINT(1 2)'`.
const TYPES_OF_LITERALS: [&str; 4] = ["geometry", "geography", "box2d", "box3d"];

type Parsed<T> = Option<Result<T, ParserError>>;

macro_rules! forward {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        $(fn $name(&self, $($argument: $type),*) -> $result {
            self.0.$name($($argument),*)
        })*
    };
    ($($flag:ident)*) => {
        forward! { $(fn $flag() -> bool;)* }
    };
}

// A method that a later sqlparser adds must be forwarded too.
#[warn(clippy::missing_trait_methods)]
impl Dialect for WithSpatialOperators {
    fn parse_infix(&self, parser: &mut Parser, left: &Expr, precedence: u8) -> Parsed<Expr> {
        let Some((op, tokens)) = operators::peek(parser) else {
            return self.0.parse_infix(parser, left, precedence);
        };
        (0..tokens).for_each(|_| parser.advance_token());
        Some(
            parser
                .parse_subexpr(precedence)
                .map(|right| Expr::BinaryOp {
                    left: Box::new(left.clone()),
                    op,
                    right: Box::new(right),
                }),
        )
    }

    fn get_next_precedence(&self, parser: &Parser) -> Parsed<u8> {
        use Token::{Arrow, HashArrow, HashLongArrow, LongArrow};
        if operators::peek(parser).is_some() {
            return Some(Ok(self.prec_value(Precedence::Pipe)));
        }
        // As in PostgreSQL, arithmetic comes first in `'zone ' || n % 2 + 1`.
        if parser.peek_token_ref().token == Token::StringConcat {
            return Some(Ok(self.prec_value(Precedence::PlusMinus) - 1));
        }
        let is_json = matches!(
            parser.peek_token_ref().token,
            Arrow | LongArrow | HashArrow | HashLongArrow
        );
        (self.0.get_next_precedence(parser)).or(is_json.then_some(Ok(JSON_PRECEDENCE)))
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Parsed<Expr> {
        let is_literal = matches!(
            parser.peek_nth_token_ref(1).token,
            Token::SingleQuotedString(_)
        ) && TYPES_OF_LITERALS
            .iter()
            .any(|own| is_word(parser.peek_token_ref(), own));
        if !is_literal {
            return self.0.parse_prefix(parser);
        }
        Some(parser.parse_data_type().and_then(|data_type| {
            Ok(Expr::Cast {
                kind: CastKind::Cast,
                expr: Box::new(Expr::Value(parser.parse_value()?)),
                data_type,
                array: false,
                format: None,
            })
        }))
    }

    fn get_next_precedence_default(&self, parser: &Parser) -> Result<u8, ParserError> {
        (self.get_next_precedence(parser))
            .unwrap_or_else(|| self.0.get_next_precedence_default(parser))
    }

    /// `(ST_Dump(g)).*`
    fn supports_select_expr_star(&self) -> bool {
        true
    }

    fn supports_alter_column_type_using(&self) -> bool {
        true
    }

    /// `name := value`
    fn supports_named_fn_args_with_assignment_operator(&self) -> bool {
        true
    }

    forward! {
        fn dialect() -> TypeId;
        fn get_reserved_grantees_types() -> &[GranteesType];
        fn get_reserved_keywords_for_select_item_operator() -> &[Keyword];
        fn identifier_quote_style(identifier: &str) -> Option<char>;
        fn is_column_alias(word: &Keyword, parser: &mut Parser) -> bool;
        fn is_custom_operator_part(letter: char) -> bool;
        fn is_delimited_identifier_start(letter: char) -> bool;
        fn is_identifier_generating_function_name(name: &Ident, parts: &[ObjectNamePart]) -> bool;
        fn is_identifier_part(letter: char) -> bool;
        fn is_identifier_start(letter: char) -> bool;
        fn is_nested_delimited_identifier_start(letter: char) -> bool;
        fn is_reserved_for_identifier(word: Keyword) -> bool;
        fn is_select_item_alias(is_explicit: bool, word: &Keyword, parser: &mut Parser) -> bool;
        fn is_table_alias(word: &Keyword, parser: &mut Parser) -> bool;
        fn is_table_factor(word: &Keyword, parser: &mut Parser) -> bool;
        fn is_table_factor_alias(is_explicit: bool, word: &Keyword, parser: &mut Parser) -> bool;
        fn parse_column_option(parser: &mut Parser) -> Result<Parsed<Option<ColumnOption>>, ParserError>;
        fn parse_statement(parser: &mut Parser) -> Parsed<Statement>;
        fn peek_nested_delimited_identifier_quotes(text: Peekable<Chars<'_>>) -> Option<(char, Option<char>)>;
        fn prec_unknown() -> u8;
        fn prec_value(precedence: Precedence) -> u8;
    }

    forward! {
        allow_extract_custom allow_extract_single_quotes convert_type_before_value
        describe_requires_table_keyword ignores_wildcard_escapes require_interval_qualifier
        requires_single_line_comment_whitespace support_map_literal_syntax
        supports_array_join_syntax
        supports_array_typedef_with_brackets supports_array_typedef_without_element_type
        supports_asc_desc_in_column_definition supports_bang_not_operator supports_binary_kw_as_cast
        supports_bitwise_shift_operators supports_boolean_literals
        supports_column_definition_trailing_commas supports_comma_separated_drop_column_list
        supports_comma_separated_set_assignments supports_comma_separated_trim supports_comment_on
        supports_comment_optimizer_hint supports_connect_by supports_constraint_keyword_without_name
        supports_create_index_with_clause supports_create_table_like_parenthesized
        supports_create_table_multi_schema_info_sources supports_create_table_select
        supports_create_table_using supports_create_view_comment_syntax
        supports_cross_join_constraint supports_cte_without_as supports_data_type_signed_suffix
        supports_detach supports_dictionary_syntax supports_dollar_as_money_prefix
        supports_dollar_placeholder supports_double_ampersand_operator supports_empty_projections
        supports_end_transaction_modifier supports_eq_alias_assignment supports_execute_immediate
        supports_explain_with_utility_options supports_extract_comma_syntax
        supports_factorial_operator supports_filter_during_aggregation supports_from_first_insert
        supports_from_first_select supports_from_trailing_commas supports_geometric_types
        supports_group_by_expr supports_group_by_with_modifier supports_in_empty_list
        supports_insert_format supports_insert_set supports_insert_table_alias
        supports_insert_table_function supports_insert_table_query supports_install
        supports_interpolate supports_interval_options supports_key_column_option
        supports_lambda_functions supports_left_associative_joins_without_parens supports_limit_by
        supports_limit_comma supports_listen_notify supports_load_data supports_load_extension
        supports_long_type_as_bigint supports_map_literal_with_angle_brackets supports_match_against
        supports_match_recognize supports_multiline_comment_hints
        supports_named_fn_args_with_colon_operator
        supports_named_fn_args_with_eq_operator supports_named_fn_args_with_expr_name
        supports_named_fn_args_with_rarrow_operator supports_nested_comments
        supports_notnull_operator supports_numeric_literal_underscores supports_numeric_prefix
        supports_object_name_double_dot_notation supports_optimize_table supports_order_by_all
        supports_outer_join_operator supports_parens_around_table_factor
        supports_parenthesized_set_variables supports_partiql supports_partition_by_after_order_by
        supports_pipe_operator supports_prewhere supports_projection_trailing_commas
        supports_quote_delimited_string supports_select_exclude
        supports_select_format supports_select_item_multi_column_alias supports_select_modifiers
        supports_select_wildcard_except supports_select_wildcard_exclude
        supports_select_wildcard_ilike supports_select_wildcard_rename
        supports_select_wildcard_replace supports_select_wildcard_with_alias
        supports_semantic_view_table_factor supports_set_names supports_set_stmt_without_operator
        supports_settings supports_show_like_before_in supports_space_separated_column_options
        supports_start_transaction_modifier supports_string_escape_constant
        supports_string_literal_backslash_escape supports_string_literal_concatenation
        supports_string_literal_concatenation_with_newline supports_struct_literal
        supports_subquery_as_function_arg supports_table_hints supports_table_sample_before_alias
        supports_table_versioning supports_top_before_distinct supports_trailing_commas
        supports_triple_quoted_string supports_try_convert supports_unicode_string_literal
        supports_update_order_by supports_user_host_grantee supports_values_as_table_factor
        supports_window_clause_named_window_reference supports_window_function_null_treatment_arg
        supports_with_fill supports_within_after_array_aggregation supports_xml_expressions
    }
}
